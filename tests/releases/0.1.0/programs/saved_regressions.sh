# Every saved regression opens, gives its answers, takes more rows, merges and is saved again.
source show.sh

for model in models/regression/*.suitei; do
  same json suitei inspect "$model" --json
  same csv suitei regress predict "$model" data/new.csv
  suitei regress update "$model" data/more.csv -o updated.suitei >/dev/null
  suitei regress merge "$model" updated.suitei -o merged.suitei >/dev/null
  head -n 4 data/new.csv | sed 2d | same csv suitei regress predict merged.suitei -
done
same csv suitei regress predict models/regression/shops-bayes.suitei data/rows.csv
same csv suitei regress predict models/regression/shops-ml.suitei data/rows.csv

# A saved model merges with one fitted today.
formula='sales ~ temperature + price + shop'
suitei regress fit data/more.csv "$formula" --prior-scale integrate -o today.suitei >/dev/null
same json suitei regress merge models/regression/bayes.suitei today.suitei --json
same json suitei regress merge today.suitei models/regression/bayes.suitei --json
suitei regress fit data/more.csv "$formula" --estimate ml -o today.suitei >/dev/null
same json suitei regress merge models/regression/ml.suitei today.suitei --json

gzip -c models/regression/bayes.suitei | same csv suitei regress predict - data/rows.csv
