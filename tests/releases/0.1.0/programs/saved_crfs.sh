# Every saved CRF opens, gives its answers, is saved again and starts a new fit.
source show.sh

printf 'X\ta\nY\tb\ta:0.5\n' >letters.attributes
printf 'a\nab\nB\na\n' >letters.txt
head -n 10 data/entities.attributes >few.attributes
head -n 9 data/partial.txt >few-partial.txt
{ head -n 9 data/entities.txt && head -n 10 data/dev.txt; } >few.txt

for model in models/crf/*; do
  case ${model##*/} in
    builtin.* | pairs.*) input=(data/tagged.txt) ;;
    japanese.* | mixed-*) input=(data/words.txt) ;;
    attributes.* | exported.*) input=(few.attributes) ;;
    conllu.*) input=(data/dev.conllu) ;;
    partial.*) input=(few-partial.txt --allowed-column 1) ;;
    imported-crfsuite-*) input=(letters.attributes) ;;
    imported-*) input=(letters.txt) ;;
    *) input=(few.txt) ;;
  esac
  same json suitei inspect "$model" --json --top 1
  same json suitei crf tag "$model" "${input[@]}" --json
  suitei convert "$model" again.suitei
  cmp <(suitei crf tag "$model" "${input[@]}" --marginals) \
    <(suitei crf tag again.suitei "${input[@]}" --marginals)
done
same text suitei crf tag models/crf/mixed-bayes.suitei data/words.txt --marginals
same text suitei crf tag models/crf/mixed-builtin.suitei data/words.txt --marginals

# A model remembers how its data was read.
same json suitei crf eval models/crf/conllu.suitei data/dev.conllu --json
same json suitei crf eval models/crf/partial.suitei data/partial.txt --allowed-column 1 --json

for model in data/crfpp.txt data/crfpp.bin data/wapiti.txt; do
  same text suitei crf tag "$model" letters.txt --marginals
done
same text suitei crf tag data/crfsuite.bin letters.attributes --marginals
gzip -c models/crf/window.suitei >window.suitei.gz
same text suitei crf tag window.suitei.gz few.txt --confidence

suitei convert models/crf/attributes.suitei today.crfsuite
cmp today.crfsuite models/crf/exported.crfsuite

# A warm start keeps the model's features, whatever today's built-in ones are.
warm() {
  near json suitei crf train "$2" --warm-start "models/crf/$1" --c2 0.5 --tolerance 1e-10 \
    -o warm.suitei --json "${@:4}"
  near text suitei crf tag warm.suitei "$3" --confidence
}
warm builtin.suitei data/tagged.txt data/tagged.txt
warm japanese.suitei data/entities.txt few.txt
warm bayes.suitei data/dev.txt data/dev.txt
warm wapiti.suitei data/dev.txt data/dev.txt
warm exported.crfsuite data/entities.attributes few.attributes --format crfsuite
