#!/bin/bash
# Runs both main jobs with an installed program, in the current directory.
set -euo pipefail
suitei=$1

printf 'x,y\n0,1.5\n1,2.5\n2,4.5\n3,7.5\n' >line.csv
"$suitei" regress fit line.csv 'y ~ x' --estimate ml -o line.suitei >/dev/null
printf 'x\n10.25\n' | "$suitei" regress predict line.suitei - | grep '^10.25,21.5,'

printf '私\tPRON\nは\tADP\n\n' >words.txt
"$suitei" crf train words.txt -o words.suitei --quiet >/dev/null
printf '私\nは\n' | "$suitei" crf tag words.suitei | diff - words.txt
echo "$suitei works"
