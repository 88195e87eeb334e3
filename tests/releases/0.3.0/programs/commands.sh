# The commands and flags that are new in this release.
source show.sh

visits=models/regression/checkout-poisson.suitei
near json suitei regress fit data/checkout.csv 'bought ~ page + visits' --estimate ml --json
near json suitei regress effects $visits data/checkout.csv --of device --json
near json suitei regress eval $visits data/checkout.csv --json
shape json suitei regress eval models/regression/checkout-binomial.suitei data/checkout.csv --json
near csv suitei regress predict models/regression/shops-logged.suitei data/shops-new.csv --original-scale
ends suitei regress update $visits data/checkout-new.csv -o updated.suitei

same json suitei crf tag models/crf/fields.suitei data/text.txt --output-format fields
shape json suitei crf eval models/crf/fields.suitei data/addresses.csv --json
same text suitei crf tag data/dictionary data/text.txt --output-format wakati
same json suitei crf tag data/dictionary data/text.txt --nbest 2 --json
same text suitei mecab -d data/dictionary data/text.txt
