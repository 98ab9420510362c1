#!/bin/sh
# Tells a fact in one conversation, asks for it in the next, and corrects it in a third.
# Usage: run.sh [--base-url URL --model ID]. With no flags it uses the model in your settings.
set -eu
command=$(dirname "$(realpath "$0")")/../../nucleus
folder=$(mktemp -d)
mkdir "$folder/project"

nucleus() { "$command" "$@" --project "$folder/project" --state-dir "$folder/state"; }
step() { printf '\n== %s\n' "$1"; }

step "The first conversation states a fact"
nucleus chat "$@" -q -p "Our staging server listens on port 8421. Just acknowledge that."
# A chat that stayed open would do this by itself, after five quiet minutes.
nucleus memory consolidate "$@"

step "The next one is asked for it"
nucleus chat "$@" -q -p "Which port does our staging server listen on?"

step "The citation leads back to its source"
nucleus memory show m:1

step "A third corrects it"
nucleus chat "$@" -q -p "Correction: our staging server has moved to port 9530. Just acknowledge that."
nucleus memory consolidate "$@"
nucleus memory show
