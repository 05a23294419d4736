function __sayso_suggest
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~' $HOME -- $words[1])
    $program suggest -- $words[2..] "$typed" 2>/dev/null | string match --entire \t
end
complete --command sayso --condition '__sayso_suggest >/dev/null' --no-files --arguments '(__sayso_suggest)'
