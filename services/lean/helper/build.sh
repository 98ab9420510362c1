# Builds ./helper from the sources beside this file, with the toolchain in $1.
set -eu
sources=$(dirname "$0")
export PATH="$1/bin:$PATH" LEAN_PATH="$PWD"
for part in Frontend Axioms Goals Grammar Plain Problem Export Judge Worker Main; do
  lean --root="$sources" -o "Nucleus$part.olean" -c "Nucleus$part.c" "$sources/Nucleus$part.lean"
  leanc -O1 -c "Nucleus$part.c" 2>>compiler.log &
done
wait
grep -v "linker input file unused" compiler.log || true
# Either way, Lean's interpreter finds the compiled code of Lean itself. The first is quicker and smaller.
leanc -o helper Nucleus*.o -leanshared -Wl,-rpath,"$1/lib/lean" || leanc -o helper Nucleus*.o -rdynamic
