# Completion for bash. `tandem complete` knows the commands, options and values.
# shellcheck shell=bash

_tandem() {
    local cur words cword answer
    _init_completion -n =: || return
    answer=$("${words[0]/#\~/$HOME}" complete "${words[@]:1:cword}" 2>/dev/null)
    if [[ $answer == :command* ]]; then
        # bash has split the words at = and :, and _command_offset counts its way.
        local first=$((cword + 1 - ${answer#* })) offset=0 skipped=
        local IFS=
        while [[ $skipped != "${words[*]:0:first}" && $offset -lt $COMP_CWORD ]]; do
            skipped+=${COMP_WORDS[offset++]}
        done
        unset IFS
        _command_offset "$offset"
        return
    fi
    [[ $cur != --*=* ]] || cur=${cur#*=}
    if [[ $answer ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$answer" -- "$cur")
    else
        _filedir
    fi
}
complete -F _tandem tandem
