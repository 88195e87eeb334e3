# Made data/ and models/, from the release's folder.
set -euo pipefail
examples=../../../examples
head -n 41 $examples/shops.csv >data/shops.csv
sed -n '1p;42,45p' $examples/shops.csv >data/new.csv
echo '2025-06-01,Naha,45,300,400' >>data/new.csv
head -n 6 $examples/reviews.jsonl >data/reviews.jsonl
awk '!NF && ++n == 6 {exit} 1' $examples/ja-pos.train.txt >data/ja.txt
printf 'We had the katsu curry in Ｋｙｏｔｏ 😋\n私は日本人です\n' >data/text.txt
printf 'Kyoto\tcity\nkatsu curry\tdish\nOslo\tcity\n' >data/lexicon.txt
printf '0010\tKyoto\t5\n0011\tLondon\t4\n110\tcurry\t3\n' >data/clusters.txt
printf 'Kyoto 0.9 0.1\nLondon 0.8 0.2\ncurry -0.5 0.7\n' >data/vectors.txt
printf '私,0,0,1,名詞,代名詞,*,*,私,わたし\n日本人,0,0,1,名詞,一般,*,*,日本人,にほんじん\n' >data/dictionary.csv

fit() { suitei regress fit data/shops.csv "$2" "${@:3}" -q -o "models/regression-$1.suitei"; }
fit adaptive 'sales ~ date + temperature + price + shop'
fit groups 'sales ~ temperature + price + (1 | shop)'
fit slopes 'sales ~ temperature + (1 + temperature | shop)' --estimate ml --reml
fit smooth 'sales ~ s(temperature, 6) + price'
fit absorbed 'sales ~ temperature + price | shop' --estimate ml --cluster shop
fit functions 'sales ~ cut(temperature, 3) + scale(price) + ifelse(shop == "Osaka", 1, 0) + offset(price / 10)' \
  --estimate ml --se hc3

train() { suitei crf train "${@:2}" -q -o "models/text-$1.suitei"; }
train resources data/reviews.jsonl --c1 0.01 \
  --lexicon data/lexicon.txt --clusters data/clusters.txt --vectors data/vectors.txt
train bayes data/reviews.jsonl --estimate bayes --draws 8 --min-attribute-count 4
suitei convert models/text-resources.suitei models/text-packed.suitei --max-size 5kB
train analyser data/ja.txt --c1 0.01 --segment --lexicon data/dictionary.csv
printf '{"text": "私は日本人です", "label": [[2, 5, "NORP"]]}\n' |
  train lent - --format spans --segmenter models/text-analyser.suitei
