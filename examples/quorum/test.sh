#!/bin/sh
status=0
while read -r year expected; do
  got=$(sh leap.sh "$year")
  if [ "$got" != "$expected" ]; then
    echo "$year: expected $expected, got $got"
    status=1
  fi
done <tests/years.txt
exit $status
