# Completion for sluice and its commands. Options come from the commands themselves.

_sluice_values() {
    case $1 in
    -p | --partition) sluice sinfo -h -o %R ;;
    -w | -x | --nodelist | --exclude) sluice sinfo -hN -o %N ;;
    -C | --constraint) sluice sinfo -h -o %f | tr , '\n' | grep -vx '(null)' ;;
    -A | --account | --accounts) sluice sacctmgr -nP show account format=account ;;
    -q | --qos) sluice sacctmgr -nP show qos format=name ;;
    -M | --clusters) sluice sacctmgr -nP show cluster format=cluster ;;
    -u | --user | --users) compgen -u ;;
    -j | --job | --jobs | --jobid) sluice squeue -h --me -o %A ;;
    --reservation) sluice scontrol -o show reservation | sed -n 's/^ReservationName=\([^ ]*\).*/\1/p' ;;
    *) return 1 ;;
    esac
}

# The first word of each line under "Commands:" in the help.
_sluice_subcommands() {
    "$@" --help | sed -n '/^Commands.*:$/,/^$/s/^  \([a-z][a-z_]*\).*/\1/p'
}

# Not by compgen -W, which would expand what is in the names.
_sluice_offer() {
    local word
    while IFS= read -r word; do
        [[ $word == "$1"* ]] && COMPREPLY+=("$(printf %q "$word")")
    done
}

_sluice() {
    local -x SLUICE_TIMEOUT=2
    local command=(sluice "${COMP_WORDS[0]##*/}") first=1
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    if [[ ${command[1]} == sluice ]]; then
        ((COMP_CWORD == 1)) && command=(sluice) || command=(sluice "${COMP_WORDS[1]}") first=2
    fi
    # Bash makes a word of the = in --partition=NAME.
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=

    local candidates
    if [[ $word == -* ]]; then
        candidates=$("${command[@]}" --usage=words)
    elif ! candidates=$(_sluice_values "$before"); then
        case ${command[1]-sluice} in
        scancel | why | wait | seff) candidates=$(_sluice_values --jobs) ;;
        sluice) candidates=$(_sluice_subcommands sluice) ;;
        *) ((COMP_CWORD == first)) && candidates=$(_sluice_subcommands "${command[@]}") ;;
        esac
    fi 2>/dev/null
    [[ $candidates ]] && _sluice_offer "$word" < <(sort -u <<<"$candidates")
    [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
    return 0
}

# Each command's file is a link to this one.
complete -o default -F _sluice "${BASH_SOURCE[0]##*/}"
