# Every saved model opens, gives its answers and is saved again.
source show.sh

for model in models/regression-*; do
  # Scales are searched for again when a model is opened.
  [[ $model =~ absorbed|functions ]] && rule=same || rule=near
  $rule json suitei inspect "$model" --json
  $rule csv suitei regress predict "$model" data/new.csv
done
suitei regress update models/regression-groups.suitei data/new.csv -o updated.suitei >/dev/null
near csv suitei regress predict updated.suitei data/new.csv

for model in models/text-*; do
  same json suitei crf tag "$model" data/text.txt --json
  suitei convert "$model" again.suitei
  cmp <(suitei crf tag "$model" data/text.txt --marginals) \
    <(suitei crf tag again.suitei data/text.txt --marginals)
done
