# Every saved model opens, gives its answers and is saved again.
source show.sh

for model in models/regression/*; do
  name=${model##*/}
  # Scales are searched for again when a model is opened.
  near json suitei inspect "$model" --json
  near csv suitei regress predict "$model" "data/${name%%-*}-new.csv"
done

for model in models/crf/*; do
  same json suitei crf tag "$model" data/text.txt --json
  suitei convert "$model" again.suitei
  cmp <(suitei crf tag "$model" data/text.txt --confidence) \
    <(suitei crf tag again.suitei data/text.txt --confidence)
done
