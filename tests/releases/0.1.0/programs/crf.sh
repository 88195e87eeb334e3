# Every command and flag of `suitei crf`, `inspect` and `convert`. Figures come from saved models, or
# from the optimum under a template: the built-in features and the optimiser's path may change.
source show.sh

small=(--template data/small.template)
train() { "$1" json suitei crf train "${@:2}" -o new.suitei --json; }

train near data/entities.txt --template data/window.template
near text suitei crf tag new.suitei data/dev.txt --confidence
train near data/entities.txt data/dev.txt "${small[@]}" --estimate map --algorithm lbfgs --c1 0.1 \
  --c2 0.2 --features all --transitions observed --tolerance 1e-10 --memories 4 --threads 1 -q
train near data/entities.txt "${small[@]}" --features observed --transitions all \
  --min-attribute-count 2 --format columns --quiet
train near data/entities.txt --template data/wapiti.patterns --min-feature-count 2
train near data/tagged.txt --template data/pairs.template
train near data/entities.attributes --format crfsuite
train near data/dev.conllu "${small[@]}" --label-field upos
gzip <data/dev.conllu | train near - "${small[@]}" --format conllu --label-field xpos
partial=(--unknown-label '?' --label-separator '|' --allowed-column 1)
train near data/partial.txt "${small[@]}" "${partial[@]}"
iconv -f UTF-8 -t CP932 data/ja.txt >cp932.txt
train near cp932.txt "${small[@]}" --encoding CP932
for _ in first resumed; do
  train near data/entities.txt "${small[@]}" --checkpoint checkpoint.suitei --checkpoint-seconds 0
done

train shape data/entities.txt --estimate ml --max-iterations 3
train shape data/entities.txt --estimate bayes --draws 5 --sampler-steps 60 --seed 1
shape json suitei inspect new.suitei --json --top 1
for metric in log-loss accuracy entity-f1; do
  train shape data/entities.txt --dev data/dev.txt --dev data/entities.txt --patience 1 \
    --dev-metric $metric --max-iterations 2
done
train shape data/entities.txt --algorithm sgd --max-iterations 5
train shape data/entities.txt --algorithm perceptron
train shape data/entities.txt --algorithm passive-aggressive --pa-type 2 --pa-c 0.5
train shape data/entities.txt --algorithm arow --arow-variance 2 --arow-gamma 0.5
ends suitei crf train data/ja.txt --output new.suitei
head -n 3 data/ja.txt | shape json suitei crf tag new.suitei --json

tune() { "$1" json suitei crf tune "${@:2}" -o tuned.suitei --json; }
tune near data/entities.txt "${small[@]}" --dev data/dev.txt --hold-out-dev --c1 0 --c2 0.3 \
  --metric log-loss --tolerance 1e-10 --features all --transitions observed --memories 4 -q
tune near data/entities.attributes --format crfsuite --dev data/entities.attributes --c1 0.1 \
  --c2 0.3 --metric accuracy --tolerance 1e-10 --features observed --transitions all --threads 1
tune shape data/entities.txt --folds 2 --c1 0,0.1 --c2 1 --c2 3 --metric entity-f1 --estimate map \
  --min-attribute-count 2 --min-feature-count 2 --max-iterations 5 --seed 1 --quiet
tune shape data/partial.txt "${small[@]}" "${partial[@]}" --format columns --folds 2 --c2 1 \
  --estimate bayes
tune shape data/dev.conllu --format conllu --label-field xpos --encoding UTF-8 --folds 2 --c1 0 --c2 1
ends suitei crf tune data/dev.conllu --label-field upos --folds 2 --output tuned.suitei

model=models/crf/window.suitei
bayes=models/crf/bayes.suitei
printf 'Marie\nvisited\nParis\n' >text.txt
printf 'Marie ?\nCurie O\nmoved ?\n' >known.txt
printf 'Marie\t*\nCurie\tB-LOC|B-ORG\n' >allowed.txt

same text suitei crf tag $model <text.txt
same text suitei crf tag $model - --confidence --uncertainty --marginals --threads 2 -q <text.txt
same text suitei crf tag $bayes text.txt --uncertainty --decoder marginal --quiet
same text suitei crf tag $model text.txt --nbest 2 --decoder viterbi --scheme none
same text suitei crf tag $model text.txt --explain
same text suitei crf tag $model known.txt --keep-labels --confidence
same text suitei crf tag $model allowed.txt --allowed-column 1 --confidence
same text suitei crf tag models/crf/japanese.suitei cp932.txt --encoding CP932
for tagger in $model $bayes; do
  same json suitei crf tag $tagger text.txt --json --marginals --uncertainty --nbest 2 --explain
  same json suitei crf tag $tagger text.txt --json --scheme bio --forbid B-PER,O --forbid O,O
done
shape json suitei crf tag $model text.txt --json --samples 2 --seed 3
same text grep -c '^# [0-9] ' < <(suitei crf tag $model text.txt --samples 4)

printf 'New B-LOC\nYork E-LOC\nand O\nParis S-LOC\n' >bioes.txt
suitei crf train bioes.txt "${small[@]}" -o bioes.suitei >/dev/null
near json suitei crf tag bioes.suitei bioes.txt --scheme bioes --json
ends suitei crf eval bioes.suitei bioes.txt --scheme bioes
ends suitei crf rank bioes.suitei bioes.txt --scheme bioes

same json suitei crf eval $model data/dev.txt --json --report report.html --scheme none \
  --decoder viterbi --threads 1 -q
same text grep -il '</html>' report.html
same json suitei crf eval $bayes data/entities.txt --json --decoder marginal --scheme bio \
  --forbid O,B-ORG --quiet
same json suitei crf eval models/crf/japanese.suitei cp932.txt --encoding CP932 --json

same tsv suitei crf rank $model data/entities.txt --top 3 --scheme bio --forbid O,B-ORG -q
same json suitei crf rank $bayes --json --threads 1 --scheme none --quiet <data/dev.txt
same text suitei crf rank $model data/dev.txt --top 1 --sequences
same tsv suitei crf rank $model known.txt --keep-labels

for command in tag eval rank; do
  ends suitei crf $command $model data/partial.txt "${partial[@]}" --format columns --encoding UTF-8
  ends suitei crf $command models/crf/attributes.suitei data/entities.attributes --format crfsuite
  for field in upos xpos; do
    ends suitei crf $command $model data/dev.conllu --format conllu --label-field $field
  done
done

same json suitei inspect $bayes --label B-LOC --match U0:P --level 0.5 --json
same json suitei inspect models/crf/imported-crfpp-txt.suitei --top 0 --json
ends suitei inspect $model
ends suitei convert $model window.model --to crfsuite -q
same text head -c 4 window.model && echo
ends suitei convert window.model window.suitei --to suitei --quiet

ends suitei crf train absent.txt -o new.suitei
printf 'a b O\nc O\nd e O\n' >ragged.txt
ends suitei crf train ragged.txt -o new.suitei
ends suitei crf tag data/shops.csv text.txt
head -c 1000 $model >cut.suitei
ends suitei inspect cut.suitei
ends suitei crf train data/entities.txt
ends suitei crf train data/entities.txt -o new.suitei --c2 -1
ends suitei crf tag $model text.txt --nbest 0
ends suitei crf tag $model text.txt --no-such-flag
ends suitei no-such-command

same text grep -Ec '^suitei [0-9]+\.[0-9]+\.[0-9]+' < <(suitei --version)
for command in '' inspect convert crf 'crf '{train,tune,tag,eval,rank} regress \
  'regress '{fit,predict,compare,update,merge,draw,plot}; do
  suitei $command -h >/dev/null
  ends suitei $command --help
done
