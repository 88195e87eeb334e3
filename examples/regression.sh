#!/bin/sh
# Fits a polynomial to ten noisy points of x + sin 3x by ML, MAP and Bayes, and draws all three.
# The experiment is that of Seiya Kumada's article on Bayesian estimation; the points are new.
# Usage: regression.sh [OUTPUT_FOLDER]
set -eu

data=$(dirname "$0")/sine.csv
out=${1:-build}
formula='y ~ poly(x, 9)'
mkdir -p "$out"

# Ten weights for ten points: maximum likelihood passes through them all, noise included.
suitei regress fit "$data" "$formula" --estimate ml --quiet -o "$out/sine-ml.suitei" >/dev/null
suitei regress fit "$data" "$formula" --estimate map --weight-precision 0.1 --noise-sd 0.015 \
  -o "$out/sine-map.suitei" >/dev/null
suitei regress fit "$data" "$formula" --estimate bayes --weight-precision 0.1 --noise-sd 0.015 \
  -o "$out/sine-bayes.suitei"

suitei regress plot "$data" "$out/sine-ml.suitei" "$out/sine-map.suitei" "$out/sine-bayes.suitei" \
  --truth 'x + sin(3*x)' -o "$out/sine.svg"
echo
echo "The three fits are drawn in $out/sine.svg"
