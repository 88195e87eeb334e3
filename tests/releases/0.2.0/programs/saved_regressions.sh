# Every regression saved by commit 533615b opens, predicts as it did, and learns more.
source show.sh

for model in models/regression/*; do
  # Scales are searched for again when a model is opened.
  [[ $model =~ /(ml|ridge|hc1|two-way|newey-west|absorbed-twice)\. ]] && rule=same || rule=near
  $rule csv suitei regress predict "$model" data/table-new.csv
  if [[ $model =~ hc1|two-way|newey-west ]]; then
    $rule json suitei regress test "$model" 'price = 0' --json
  else
    suitei regress update "$model" data/table-more.csv -q -o updated.suitei >/dev/null
    $rule csv suitei regress predict updated.suitei data/table-new.csv
  fi
done
