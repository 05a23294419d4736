#compdef sayso
_sayso() {
	local -a found=(${(f)"$(${~words[1]} suggest -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	if (($#found)); then
		found=(${${found%$'\t'}/$'\t'/:})
		_describe sayso found
	else
		compset -P '--[^=]#='
		_files
	fi
}
# Loaded from $fpath, this file is itself the function.
if [[ $funcstack[1] == _sayso ]]; then _sayso; else compdef _sayso sayso; fi
