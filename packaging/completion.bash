# shellcheck shell=bash
# Completion for cutline. It reads the program's own help, so it cannot go stale.

# Prints the words of a help such as "total (the default), mean or name" or "one of: a b"; nothing for any other.
_cutline_choices() {
    sed -E '/^one of: / { s///; s/ /, /g; s/(.*),/\1 or/; }; s/ \([^)]*\)//g; s/^.*: //; s/, [a-z]+:[A-Z]+//' |
        sed -En '/^([a-z]+, )*[a-z]+ or [a-z]+$/ { s/(,| or) /\n/g; p; }'
}

# Prints the words that could stand at the cursor; with none, the shell offers files.
_cutline_words() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 verbs verb=${COMP_WORDS[1]} help word line
    verbs=$("$program" --help | sed -n '/^  cutline /d; s/^  \([a-z]*\) .*/\1/p')
    if ((COMP_CWORD == 1)) && [[ $current != -* ]]; then
        echo "$verbs"
        compgen -f -- "$current"
        return
    fi
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == -- ]]; then
            [[ $previous != -- || $current == */* ]] || compgen -c -- "$current"
            return
        fi
    done
    grep -qxF -- "$verb" <<<"$verbs" || verb=view
    help=$("$program" "$verb" --help)
    if [[ $previous =~ ^-[a-z-]+$ ]] &&
        line=$(grep -E -- "^  ($previous, --[a-z-]+|(-., )?$previous) [^ ]" <<<"$help"); then
        sed -E 's/^  (-., )?--[a-z-]+ [^ ]+ +//' <<<"$line" | _cutline_choices
    elif [[ $current == -* ]]; then
        sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\) .*/\2/p' <<<"$help"
        echo --help
        ((COMP_CWORD > 1)) || echo --version
    elif [[ $verb == learn ]]; then
        "$program" learn --list | cut -d ' ' -f 1
    fi
}

_cutline() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        [[ -z $word || $word != "$2"* ]] || COMPREPLY+=("$word")
    done < <(_cutline_words "$@" 2>/dev/null)
}

complete -o default -o filenames -F _cutline cutline
