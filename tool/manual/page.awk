# Turns the commands' help, in the first file, into roff, and puts it in the second, the frame.
# In help, an option and its meaning are two spaces or more apart.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text "\n"
}

NR != FNR {
    split(version, words, " ")
    sub(/@VERSION@/, words[2])
    printf "%s", $0 == "@COMMANDS@" ? body : $0 "\n"
    next
}

{ text = $0; sub(/^ +/, "", text) }
/^Command: / { body = body ".SS " $2 "\n"; next }
/^$/ { usage = 0; starts = 1; next }
/^Usage: / { usage = 1; text = substr(text, 8) }
usage { body = body (text ~ /^tandem / ? ".br\n" : "") ".B " roff(text); next }
/^Example: / { body = body ".PP\nExample:\n.B " roff(substr(text, 10)); starts = 0; next }
/^  -/ {
    split_at = match(text, /  +/)
    body = body ".TP\n.B " roff(split_at ? substr(text, 1, RSTART - 1) : text)
    body = body (split_at ? roff(substr(text, RSTART + RLENGTH)) : "")
    starts = 0
    next
}
{ body = body (starts ? ".PP\n" : "") roff(text); starts = 0 }
