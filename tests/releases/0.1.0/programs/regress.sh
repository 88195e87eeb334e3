# Every command and flag of `suitei regress`. Figures come from named priors: the default may change.
source show.sh

model=models/regression/bayes.suitei
formula='sales ~ temperature + price + shop'
old=(--prior-scale integrate)
fit() { same json suitei regress fit data/shops.csv "$@" --json; }

fit "$formula" --estimate ml --level 0.8 -o ml.suitei
fit "$formula" --estimate map "${old[@]}" --output map.suitei
fit "$formula" --estimate bayes "${old[@]}" --threads 1 -q -o bayes.suitei --plot fit.svg
fit 'sales ~ price + days' --prior-scale evidence --noise-sd 30 --quiet
fit 'sales ~ price + days' --prior-scale ard
fit 'sales ~ price' --ridge 100 --frequency-weights days --precision-weights reliability
fit 'sales ~ price' --weight-precision 0.001 --noise-sd 30
echo '{"weight_mean": [200, 0], "weight_precision": [[2, -1], [-1, 2]], "scaled_by_noise": true,
  "noise_shape": 2, "noise_rate": 500}' >prior.json
fit 'sales ~ price' --prior prior.json
echo '{"known_weights": [300, -0.3]}' >known.json
fit 'sales ~ price' --prior known.json
echo '{"scale": "evidence", "noise_sd": 1}' >evidence.json
fit 'sales ~ price' --prior evidence.json --noise-sd 30
echo '{"ridge": 5, "weight_mean": [0, -1]}' >ridge.json
fit 'sales ~ price' --prior ridge.json
fit 'sales + days ~ 0 + price' --estimate ml
fit 'sales ~ (price + days + reliability)^2 + shop/temperature' --estimate ml
fit 'sales ~ rbf(price, 2, 250, 380, 60) + fourier(date, 1, 365.25) + I(price > 300)' --estimate ml
fit 'log(sales) ~ log2(price) + log10(days) + log1p(reliability) + exp(days) + tanh(temperature) +
  I(sin(pi * days / 4) * cos(price) - tan(`reliability`)) + sqrt(abs(temperature))' --estimate ml
suitei regress fit data/shops.csv "$formula" -o default.suitei >/dev/null
shape csv suitei regress predict default.suitei data/rows.csv

# Warnings keep their codes.
same json suitei regress fit data/sine.csv 'y ~ x + I(0 * x)' --estimate ml --ridge 1 --json
warned() { printf '%s\n' $1 | shape json suitei regress fit - 'y ~ .' "${@:2}" --json; }
warned 'x,y 1,2 2,5' --estimate ml
warned 'x,y 1,2 2,4 3,6 4,8' --estimate ml
warned 'g,y a,2 A,5 a,5 A,9 a,9' --estimate ml
warned 'x;y 1,234;2 2,345;5 3,456;5' --estimate ml
warned "g,y $(seq -f 'id%g,1' 21) id1,2" --estimate ml
warned 'x,y 1,1 2,-1 3,-1 4,1' --prior-scale evidence
warned 'x,z,y 1,4,2 2,1,5 4,2,3' --prior-scale ard
warned 'x,y 1,2 2,5' --estimate map --weight-precision 1
shape json suitei regress compare - 'y ~ x' 'y ~ 1' --json < <(cat data/sine.csv)

# Every command that reads a table takes the same flags for it.
printf '気温;売上\n1,5;2\n2,5;-999\n3;4,25\n4;不明\n5;7\n6;6,5\n' | iconv -f UTF-8 -t CP932 >table.txt
table=(--encoding CP932 --separator ';' --decimal comma --missing -999 --missing 不明 --threads 2)
same json suitei regress fit table.txt '売上 ~ 気温' "${table[@]}" --ridge 1 -o table.suitei --json
same json suitei regress update table.suitei table.txt "${table[@]}" --json --level 0.5 -q
same csv suitei regress predict table.suitei table.txt "${table[@]}" -q
shape json suitei regress compare table.txt '売上 ~ 気温' '売上 ~ 1' "${table[@]}" --json -q
ends suitei regress plot table.txt table.suitei "${table[@]}" --output table.svg -q
for separator in tab space; do
  tr , "$([[ $separator == tab ]] && echo '\t' || echo ' ')" <data/rows.csv | gzip |
    same csv suitei regress predict "$model" - --separator $separator --decimal point
done

same csv suitei regress predict bayes.suitei data/new.csv --level 0.5
suitei regress predict map.suitei data/rows.csv -o short.csv
suitei regress predict ml.suitei data/rows.csv --output long.csv --quiet
same csv cat short.csv
same csv cat long.csv
suitei regress fit data/shops.csv 'sales ~ log(price)' --estimate ml -o - >log.suitei
printf 'price\n0\n300\n' | same csv suitei regress predict log.suitei -

compare() { same json suitei regress compare data/shops.csv "$@" --json; }
compare 'sales ~ poly(temperature, 1:3) + shop' 'sales ~ price' "${old[@]}" -o best.suitei
same csv suitei regress predict best.suitei data/rows.csv
weights=(--frequency-weights days --precision-weights reliability)
compare 'sales ~ price' 'sales ~ shop' --ridge 1 "${weights[@]}" --output best.suitei --quiet
compare 'sales ~ price' 'sales ~ shop' --weight-precision 0.001 --noise-sd 30
compare 'sales ~ price' 'sales ~ temperature' --prior prior.json
compare 'sales ~ price' 'sales ~ temperature' --prior-scale evidence
compare 'sales ~ price' 'sales ~ temperature' --prior-scale ard

ends suitei regress update ml.suitei data/more.csv --output ml.suitei --quiet
same json suitei inspect ml.suitei --level 0.9 --json
same json suitei regress merge map.suitei map.suitei map.suitei --level 0.9 --json -q
ends suitei regress merge map.suitei map.suitei --output merged.suitei --quiet

shape csv suitei regress draw "$model" --count 2 --seed 1
shape csv suitei regress draw models/regression/responses.suitei --count 1
same text wc -l < <(suitei regress draw "$model")
cmp <(suitei regress draw "$model" --seed 7) <(suitei regress draw "$model" --seed 7)

suitei regress fit data/sine.csv 'y ~ poly(x, 3)' -o sine.suitei >/dev/null
ends suitei regress plot data/sine.csv sine.suitei sine.suitei --truth 'x + sin(3*x)' --level 0.9 \
  -o sine.svg --quiet
same text grep -l '</svg>' fit.svg table.svg sine.svg

ends suitei regress fit data/shops.csv "$formula"
ends suitei regress compare data/shops.csv "$formula" 'sales ~ price'
ends suitei inspect "$model"
ends suitei regress fit absent.csv 'y ~ x'
ends suitei regress fit data/shops.csv 'sales ~ absent'
ends suitei regress predict data/shops.csv data/shops.csv
ends suitei regress predict models/crf/window.suitei data/shops.csv
ends suitei regress merge "$model" models/regression/ridge.suitei
ends suitei regress fit data/shops.csv
ends suitei regress fit data/shops.csv "$formula" --estimate guess
ends suitei regress fit data/shops.csv "$formula" --level 2
ends suitei regress fit data/shops.csv "$formula" -o data/shops.csv
ends suitei regress draw models/regression/ml.suitei
