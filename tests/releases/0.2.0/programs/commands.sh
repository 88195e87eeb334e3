# The commands, flags and keys that are new in this release.
source show.sh

fit() { suitei regress fit data/shops.csv "$@" --json; }
shape json fit 'sales ~ temperature + shop' --prior-scale adaptive
shape json fit 'sales ~ temperature + (1 | shop)' --estimate ml --reml
same json fit 'sales ~ temperature + shop' --estimate ml --newey-west 2 -o ml.suitei
same json fit 'sales ~ temperature' --estimate ml --se hc1
same json suitei regress test ml.suitei 'shop[Osaka] = 0' 'temperature = 1' --json
shape json suitei regress check ml.suitei data/shops.csv --report check.html --json

entities=models/text-resources.suitei analyser=models/text-analyser.suitei
for format in spans doccano label-studio; do
  same json suitei crf tag $entities data/text.txt --output-format $format
done
same text suitei crf tag $entities data/text.txt --output-format conllu --recall-bias 2
printf '日本\t名詞\n' >mine.txt
for format in columns mecab wakati; do
  same text suitei crf tag $analyser data/text.txt --output-format $format --user-dictionary mine.txt
done
same json suitei crf eval $entities data/reviews.jsonl --json
shape json suitei crf eval $analyser data/ja.txt --from-text --json
shape json suitei crf audit data/reviews.jsonl --folds 2 --top 1 --json
ends suitei crf train data/ja.txt --memory 1MB -o streamed.suitei
ends suitei convert $entities small.suitei --max-size 5kB --dev data/reviews.jsonl
ends suitei completion --shell zsh
ends suitei manual
