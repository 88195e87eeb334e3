# Made data/ and models/, from the release's folder, with `suitei` and `python` of release 0.3.0.
set -euo pipefail
examples=../../../examples
mkdir -p data/dictionary models/{regression,crf,python}
head -n 201 $examples/checkout.csv >data/checkout.csv
head -n 101 $examples/shops.csv >data/shops.csv
sed -n '1p;202,204p' $examples/checkout.csv >data/checkout-new.csv
sed -n '1p;102,104p' $examples/shops.csv >data/shops-new.csv
head -n 30 $examples/reviews.jsonl >data/reviews.jsonl
awk '!NF && ++n == 12 {exit} 1' $examples/ja-pos.train.txt >data/ja.txt
printf 'Kyoto\tCITY\nkatsu curry\tDISH\n' >data/lexicon.txt
cat >data/text.txt <<'END'
We had the katsu curry in Kyoto, and Kyoto was hot.
The Bank of Osaka lent 300g of rice.
Flat 2, 33 Bridge Street, Selton
私は日本人です
END
cat >data/nested.jsonl <<'END'
{"text": "The Bank of Kyoto lent 200g of tea.", "label": [[4, 17, "ORG"], [12, 17, "CITY"], [23, 26, "AMOUNT"]]}
{"text": "A Bank of London paid 50g of gold.", "label": [[2, 16, "ORG"], [10, 16, "CITY"], [22, 24, "AMOUNT"]]}
{"text": "The Bank of Oslo sold 75g of salt.", "label": [[4, 16, "ORG"], [12, 16, "CITY"], [22, 24, "AMOUNT"]]}
{"text": "We left Paris for the Bank of Rome.", "label": [[8, 13, "CITY"], [22, 34, "ORG"], [30, 34, "CITY"]]}
END
cat >data/addresses.csv <<'END'
text,number,street,flat,town
"12 Mill Lane, Ashby",12,Mill Lane,,Ashby
"Flat 3, 140 Station Road, Great Norton",140,Station Road,3,Great Norton
"7 Old Church Street, Kelby",7,Old Church Street,,Kelby
"Flat 9, 9 Park Road, Westwick",9,Park Road,9,Westwick
END
printf '2 2\n0 0 0\n0 1 0\n1 0 0\n1 1 100\n' >data/dictionary/matrix.def
printf 'DEFAULT 0 1 0\nSPACE 0 1 0\n0x0020 SPACE\n' >data/dictionary/char.def
printf 'DEFAULT,1,1,9000,名詞,*\nSPACE,1,1,9000,記号,*\n' >data/dictionary/unk.def
printf '%s,1,1,%s,%s,*\n' 私 500 名詞 は 100 助詞 日本 900 名詞 人 900 名詞 です 200 助動詞 >data/dictionary/words.csv

fit() { suitei regress fit "data/$1.csv" "${@:3}" -q -o "models/regression/$1-$2.suitei" >/dev/null; }
fit checkout binomial 'bought ~ page + device + visits'
fit checkout binomial-ml 'bought ~ page + visits' --estimate ml --se hc1
fit checkout binomial-groups 'bought ~ page + (1 | visits)' --estimate ml
fit checkout poisson 'visits ~ device' --family poisson
fit checkout poisson-absorbed 'visits ~ page | device' --family poisson --estimate ml
fit checkout negative-binomial 'visits ~ device' --family negative-binomial --estimate map
fit shops gamma 'sales ~ s(temperature, 5) + shop' --family gamma
fit shops student 'sales ~ temperature + price' --family student
fit shops default 'sales ~ temperature + price + shop'
fit shops uneven 'sales ~ temperature + price + shop' --noise uneven
fit shops clustered 'sales ~ temperature + price' --cluster shop
fit shops smooth-by 'sales ~ s(temperature, 5, by = shop)'
fit shops groups 'sales ~ price + (1 + temperature | shop)'
fit shops logged 'log(sales) ~ price + shop'

train() { suitei crf train "${@:2}" --c1 0.05 -q -o "models/crf/$1.suitei" >/dev/null; }
train entities data/reviews.jsonl --lexicon data/lexicon.txt
train nested data/nested.jsonl
train fields data/addresses.csv
train lattice data/ja.txt --segment --lexicon data/dictionary
printf '{"text": "私は日本人です", "label": [[2, 5, "NORP"]]}\n' |
  train segmenter - --format spans --segmenter data/dictionary
python making/make.py
