#compdef tandem
# Completion for zsh. `tandem complete` knows the commands, options and values.

local -a answer
answer=(${(f)"$(${(Q)~words[1]} complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
if [[ $answer[1] == :command* ]]; then
    compset -n $((CURRENT + 1 - ${answer[1]#* }))
    _normal
    return
fi
compset -P 1 '--*='
if (($#answer)); then
    compadd -a answer
else
    _files
fi
