#!/bin/sh
# Prints "leap" or "common" for a year of the Gregorian calendar.
if [ $(($1 % 4)) -eq 0 ]; then
  echo leap
else
  echo common
fi
