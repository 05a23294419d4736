const CONNECT_MS = 3000;
/** Browsers check a connection every 2.5 s but take 5 s or more to call it lost, so this watches the counters. */
const STALL_MS = 3500;
const POLL_MS = 250;

export interface PeerListener {
  offer(sdp: string): void;
  video(stream: MediaStream): void;
  audio(stream: MediaStream): void;
  /** The browser will not play the sound, or now does. */
  silenced(silenced: boolean): void;
  /** It did not connect in time, or has stopped working. The peer is already closed. */
  failed(): void;
}

/** A call's media over WebRTC. */
export class Peer {
  private connection?: RTCPeerConnection;
  private readonly speaker = new Audio();
  private received = 0;
  private deadline = performance.now() + CONNECT_MS;
  private readonly poll = setInterval(() => this.check().catch(this.fail), POLL_MS);
  private closed = false;

  constructor(
    microphone: MediaStream,
    readonly video: boolean,
    iceServers: RTCIceServer[],
    private readonly listener: PeerListener,
  ) {
    this.offer(microphone, video, iceServers).catch(this.fail);
    this.speaker.addEventListener('pause', () => this.closed || listener.silenced(true));
  }

  accept(sdp: string) {
    this.connection?.setRemoteDescription({ type: 'answer', sdp }).catch(this.fail);
  }

  play() {
    if (!this.speaker.srcObject) return;
    this.speaker.play().then(
      () => this.closed || this.listener.silenced(false),
      ({ name }: Error) => (name === 'NotAllowedError' && !this.closed ? this.listener.silenced(true) : this.fail()),
    );
  }

  chooseMicrophone(microphone: MediaStream) {
    if (!this.closed) this.connection?.getSenders()[0]?.replaceTrack(microphone.getAudioTracks()[0]!).catch(this.fail);
  }

  close() {
    this.closed = true;
    clearInterval(this.poll);
    this.connection?.close();
    this.speaker.srcObject = null;
  }

  private async offer(microphone: MediaStream, video: boolean, iceServers: RTCIceServer[]) {
    const connection = (this.connection = new RTCPeerConnection({ bundlePolicy: 'max-bundle', iceServers }));
    connection.addTrack(microphone.getAudioTracks()[0]!, microphone);
    if (video) connection.addTransceiver('video', { direction: 'recvonly' });
    connection.addEventListener('track', ({ track }) => {
      const stream = new MediaStream([track]);
      if (track.kind === 'video') return this.listener.video(stream);
      this.speaker.srcObject = stream;
      this.play();
      this.listener.audio(stream);
    });
    // The server is ICE-lite and needs none of our candidates, so the offer does not wait for them.
    await connection.setLocalDescription();
    if (!this.closed) this.listener.offer(connection.localDescription!.sdp);
  }

  private async check() {
    if (this.connection?.connectionState === 'connected') {
      let received = 0;
      (await this.connection.getStats()).forEach((stats: RTCIceCandidatePairStats) => {
        if (stats.type === 'candidate-pair') received += (stats.bytesReceived ?? 0) + (stats.responsesReceived ?? 0);
      });
      if (received !== this.received) this.deadline = performance.now() + STALL_MS;
      this.received = received;
    }
    if (performance.now() >= this.deadline) this.fail();
  }

  private fail = () => {
    if (this.closed) return;
    this.close();
    this.listener.failed();
  };
}
