# Made the folders in models/ and the data that only they use, from the release's folder, with
# `suitei` and `python` of commit 533615b.
set -euo pipefail
older=../0.1.0/data
mkdir models/{regression,crf,python}
cp $older/shops.csv data/table.csv
cp $older/more.csv data/table-more.csv
cp $older/new.csv data/table-new.csv
cp $older/{dev.conllu,entities.attributes,entities.txt,pairs.template,small.template,tagged.txt} data/
printf '日本\t名詞\n' >data/user-dictionary.txt

fit() { suitei regress fit data/table.csv "${@:2}" -q -o "models/regression/$1.suitei" >/dev/null; }
fit one-slope 'sales ~ price'
fit adaptive 'sales ~ temperature + price + holiday + shop'
fit adaptive-map 'sales ~ temperature * shop' --estimate map
fit adaptive-noise 'sales ~ temperature + price + shop' --noise-sd 15
fit adaptive-weights 'sales ~ price + shop' --frequency-weights days --precision-weights reliability
fit adaptive-responses 'cbind(log(sales), price) ~ temperature + days + shop'
fit curves 'sales ~ poly(temperature, 4) + rbf(price, 4) + fourier(date, 2, 365.25)'
for scale in integrate evidence ard; do
  fit $scale 'sales ~ temperature + price + shop' --prior-scale $scale
done
fit ridge 'sales ~ temperature + holiday' --ridge 2
fit ml 'sales ~ temperature + I(price > 300) + holiday + shop' --estimate ml
fit hc1 'sales ~ temperature + price' --estimate ml --se hc1
fit two-way 'sales ~ temperature + price' --estimate ml --cluster shop,days
fit newey-west 'sales ~ temperature + price' --estimate ml --newey-west 3
fit absorbed-bayes 'sales ~ temperature + price | shop'
fit absorbed-twice 'sales ~ temperature + price | shop + days' --estimate ml
fit crossed 'sales ~ temperature + price + (1 | shop) + (1 | days)' --estimate map
fit nested 'sales ~ temperature + (1 | shop/holiday)' --estimate ml
fit uncorrelated 'sales ~ price + (temperature || shop)'
fit smooth 'sales ~ s(temperature) + price'
fit smooth-ml 'sales ~ s(temperature, 8, -5, 40) + shop' --estimate ml
fit smooth-levels 'sales ~ shop + s(temperature, 5):shop' --estimate map

train() { suitei crf train "${@:2}" -q -o "models/crf/$1.suitei" >/dev/null; }
resources=(--lexicon data/lexicon.txt --clusters data/clusters.txt --vectors data/vectors.txt)
train builtin data/tagged.txt --c1 0.05
train resources data/entities.txt --c1 0.05 "${resources[@]}"
train vectors-bayes data/reviews.jsonl --vectors data/vectors.txt --estimate bayes --draws 4 \
  --min-attribute-count 6
train pairs data/tagged.txt --template data/pairs.template
train conllu data/dev.conllu --template data/small.template --label-field xpos
train attributes data/entities.attributes --format crfsuite
train text-template data/reviews.jsonl --template data/small.template
train analyser data/ja.txt --c1 0.05 --segment
printf '{"text": "私は日本人です", "label": [[2, 5, "NORP"]]}\n' |
  train segmenter - --format spans --segmenter models/crf/analyser.suitei
suitei crf tune data/reviews.jsonl --folds 2 --metric entity-f1 --c1 0.1 --c2 0.1,1 -q \
  -o models/crf/tuned.suitei >/dev/null
suitei convert models/crf/resources.suitei models/crf/packed.suitei --max-size 5kB >/dev/null
python making/make_at_533615b.py
