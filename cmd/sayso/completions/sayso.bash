# shellcheck shell=bash
_sayso() {
	local word words=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		[[ $word == = ]] || words+=("$word") # bash splits --flag=value in three
	done
	[[ $word == = ]] && words+=("")
	mapfile -t COMPREPLY < <("${1/#\~/$HOME}" suggest -- "${words[@]}" 2>/dev/null | cut -f 1)
}
complete -o default -F _sayso sayso
