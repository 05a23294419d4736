#!/bin/sh
# Draws the emulator's picture, a disc with eyes and a moving mouth, and encodes
# two seconds of it in both codecs, each with one key frame. Needs ffmpeg.
set -eu
eyes='lt(hypot(abs(X-160)-32,Y-96),9)'
mouth='lt(hypot((X-160)/34,(Y-156)/(9+7*sin(2*PI*T))),1)'
face="nullsrc=s=320x240:r=25:d=2,format=yuv420p,geq=lum='if($eyes+$mouth,30,if(lt(hypot(X-160,Y-120),92),200,70))':cb=140:cr=120"
encode() { ffmpeg -v error -y -f lavfi -i "$face" -g 50 -bitexact "$@"; }
encode -c:v libvpx -crf 30 -qmin 30 -b:v 100k -auto-alt-ref 0 face.ivf
# Each frame starts with a delimiter, and the encoder's note about itself is left out.
encode -c:v libx264 -profile:v baseline -crf 30 -x264-params aud=1:scenecut=0 -bsf:v filter_units=remove_types=6 face.h264
