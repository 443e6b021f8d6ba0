#compdef cutline
# Completion for cutline. It reads the program's own help, so it cannot go stale.

local program=${~words[1]} verb=view line value text choices
local -a verbs options lessons match mbegin mend

for line in ${(f)"$($program --help 2>/dev/null)"}; do
    [[ $line =~ '^  ([a-z]+) +(.*)' && $match[1] != cutline ]] && verbs+=("$match[1]:$match[2]")
done
if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _alternative 'verbs:verb:{_describe verb verbs}' 'files:trace:_files'
    return
fi
if ((CURRENT > 2 && ${verbs[(I)${(b)words[2]}:*]})); then
    verb=$words[2]
    shift words
    ((CURRENT--))
else
    options=('--version[print the version and the trace format]')
fi

for line in ${(f)"$($program $verb --help 2>/dev/null)"}; do
    [[ $line =~ '^  (-., )?(--[a-z-]+) ([^ ]*) +(.*)' ]] || continue
    text="[${match[4]//(#m)[\[\]:]/\\$MATCH}]"
    # From a help such as "total (the default), mean or name" or "one of: a b".
    choices=${${${match[4]// \([^\)]#\)}##*: }//, [a-z]##:[A-Z]##}
    [[ $match[4] != one\ of:* ]] || choices="${${choices% *}// /, } or ${choices##* }"
    [[ $choices == ([a-z]##,\ )#[a-z]##\ or\ [a-z]## ]] && choices="(${${choices/ or / }//,})" || choices=' '
    case $match[3] in
    '') value= ;;
    FILE | PATH | OUT | FOLDER) value=":$match[3]:_files" ;;
    *) value=":${match[3]//:/\\:}:$choices" ;;
    esac
    options+=("$match[2]${value:+=}$text$value")
    [[ -z $match[1] ]] || options+=("${match[1]%, }${value:++}$text$value")
done

case $verb in
record) options+=('*:::command:_normal') ;;
learn)
    for line in ${(f)"$($program learn --list 2>/dev/null)"}; do
        [[ $line =~ '^([^ ]+) +(.*)' ]] && lessons+=("$match[1]:$match[2]")
    done
    options+=('1:lesson:{_describe lesson lessons || _files -/}')
    ;;
*) options+=('*:trace:_files') ;;
esac
_arguments -S '--help[list the options]' $options
