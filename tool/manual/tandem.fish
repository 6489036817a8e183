# Completion for fish. `tandem complete` knows the commands, options and values.

function __tandem_complete
    set -l word (commandline -ct)
    set -l words (commandline -opc) "$word"
    set -l answer ($words[1] complete $words[2..] 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$word")
    if string match -q -- ':command *' "$answer[1]"
        set -l count (string split -f2 ' ' $answer[1])
        set -e words[-1]
        set -e words[1..(math (count $words) + 1 - $count)]
        complete -C (string join -- ' ' (string escape -- $words) "$word")
    else if set -q answer[1]
        printf '%s\n' "$option"$answer
    else
        complete -C "__tandem_no_such_command $word"
    end
end

complete -c tandem -f -a '(__tandem_complete)'
