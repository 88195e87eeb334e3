#!/bin/bash
# How data/ and models/ were made, in the folder above, with `suitei` and `python` of commit 4212053.
# A record only: they are never made again.
set -euo pipefail
root=../../..
mkdir data models models/{regression,crf,python}
cd data

# Tables, with made-up weights and a column of truth values.
awk -F, -v OFS=, 'NR == 1 { print $0, "days,reliability,holiday"; next }
  { print $0, 1 + NR % 3, 0.5 + NR % 4 / 2, NR % 5 ? "False" : "True" }' ../$root/examples/shops.csv >all.csv
head -n 61 all.csv >shops.csv
sed -n '1p; 62,76p' all.csv | sed '2,5s/Kyoto\|Osaka/那覇/' >more.csv
sed -n '1p; 21p; 25p; 30p; 19p' all.csv >new.csv
sed -n 33p all.csv | sed -E 's/,[A-Za-z]+,/,Nagoya,/' >>new.csv
rm all.csv
cp ../$root/examples/{sine.csv,window.template} ../$root/tests/models/foreign/* .

# Sequences. The last of tagged.txt has the spellings that the built-in features normalise.
first() { awk -v RS= -v ORS='\n\n' "NR <= $1" "../$root/examples/$2"; }
first 6 entities.train.txt >entities.txt
first 2 entities.test.txt >dev.txt
first 4 ja-pos.train.txt >ja.txt
{
  first 2 entities.train.txt
  first 1 ja-pos.train.txt
  printf '%s\tO\n' ＮＴＴ McDonald\'s $'Cafe\xCC\x81' $'カ\xE3\x82\x99ス' 食べる 한국 Ωμέγα ¥1,200 。
} | awk -F'\t' -v OFS='\t' 'NF { $1 = $1 OFS ($1 ~ /^[A-Z]/ ? "upper" : "other") } 1' >tagged.txt
awk -F'\t' -v OFS='\t' '!NF { n = 0; print; next }
  { print ++n, $1, "_", $2 == "O" ? "X" : "PROPN", $2, "_", 0, "dep", "_", "_" }' dev.txt >dev.conllu
awk -F'\t' 'NR == 1 { print "@weight:2.5" } !NF { print; next }
  { print $2 "\tword=" $1 "\tlength:" length($1) / 10 "\ttime=12\\:30:-0.5" }' entities.txt >entities.attributes
awk -F'\t' -v OFS='\t' '!NF { print; next }
  { print $1, $1 == "." ? "O" : "*", NR % 7 == 3 ? "?" : NR % 7 == 5 && $2 != "O" ? $2 "|O" : $2 }' \
  entities.txt >partial.txt
printf '%s\n' 'U0:%x[0,0]' 'U1:bias' B >small.template
printf '%s\n' 'U0:%x[-1,0]/%x[0,0]' 'U1:%x[+2,1]' 'B1:%x[0,1]' B >pairs.template
printf '%s\n' 'u:%X[0,0] # the word' 'u:%t[0,0,"^\u\l*$"]' 'u:%m[-1,0,".?.$"]' 'u:%x[@-1,0]' \
  '*:%T[1,0,"\d"]' b >wapiti.patterns

fit() { suitei regress fit shops.csv "${@:2}" -q -o "../models/regression/$1.suitei" >/dev/null; }
prior() { fit "$1" 'sales ~ temperature' --prior <(echo "$2") "${@:3}"; }
fit ml 'sales ~ temperature + price + shop' --estimate ml
fit map 'sales ~ temperature + price + shop' --estimate map
fit bayes 'sales ~ temperature + price + shop'
fit bayes-noise 'sales ~ temperature + price' --noise-sd 15
fit evidence 'sales ~ temperature + price' --prior-scale evidence
fit ard 'sales ~ temperature + price + days' --prior-scale ard
fit ridge 'sales ~ temperature + price' --ridge 2
fit ridge-map 'sales ~ temperature + price' --ridge 2 --estimate map
fit precision 'sales ~ temperature' --weight-precision 1e-4 --noise-sd 30
fit precision-unknown-noise 'sales ~ temperature' --weight-precision 1e-4
fit precision-map 'sales ~ temperature' --weight-precision 1e-4 --estimate map
prior normal-gamma '{"weight_mean": [200, 1], "weight_precision": [[2, -1], [-1, 2]],
  "scaled_by_noise": true, "noise_shape": 2, "noise_rate": 500}'
prior vector '{"weight_precision": [0, 0.5], "noise_sd": 30}'
prior known-weights '{"known_weights": [180, 1.5], "noise_shape": 2, "noise_rate": 500}'
fit weights 'sales ~ price + shop' --frequency-weights days --precision-weights reliability
fit weights-ml 'sales ~ price' --frequency-weights days --precision-weights reliability --estimate ml
fit responses 'cbind(log(sales), price) ~ temperature'
fit poly 'sales ~ poly(temperature, 3) - 1'
fit rbf 'sales ~ rbf(temperature, 3) + rbf(price, 2, 250, 380, 60)'
fit dates 'sales ~ date + fourier(date, 1, 365.25)' --estimate ml
fit dot 'sales ~ . - date - shop - reliability'
fit categories 'sales ~ factor(shop, ref = "Osaka") * price + factor(days)' --estimate ml
fit nested 'sales ~ holiday / temperature' --ridge 0.1
fit arithmetic 'sales ~ I(price^2 / 100) + price:I(temperature > 15) + sqrt(abs(temperature))'
fit dependent 'sales ~ price + I(2 * price)' --estimate ml

train() { suitei crf train "${@:2}" -q -o "../models/crf/$1.suitei" >/dev/null; }
small=(entities.txt --template small.template)
train builtin tagged.txt
train japanese ja.txt --c1 0.2 --c2 0.01
train window entities.txt --template window.template
train pairs tagged.txt --template pairs.template
train wapiti entities.txt --template wapiti.patterns
train attributes entities.attributes --format crfsuite
train conllu dev.conllu --template small.template --label-field xpos
train partial partial.txt --template small.template --unknown-label '?' --label-separator '|' \
  --allowed-column 1
train all "${small[@]}" --features all
train ml "${small[@]}" --estimate ml --max-iterations 8
train bayes "${small[@]}" --estimate bayes --draws 12 --c2 0.2
for algorithm in sgd perceptron passive-aggressive arow; do
  train $algorithm "${small[@]}" --algorithm $algorithm
done
suitei crf tune "${small[@]}" --folds 2 -q -o ../models/crf/tuned.suitei >/dev/null
for file in crfpp.txt crfpp.bin crfsuite.bin wapiti.txt; do
  suitei convert $file "../models/crf/imported-${file/./-}.suitei"
done
suitei convert ../models/crf/attributes.suitei ../models/crf/exported.crfsuite

cd ..
python making/make.py
