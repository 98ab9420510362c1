# Functions on words. Use them with: source words.sh

# Prints its argument in capitals.
shout() { echo "${1,,}"; }

# Prints how many words its argument has.
count() { echo "$1" | wc -c; }
