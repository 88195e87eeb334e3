# Every CRF saved by commit 533615b opens, tags as it did, and is saved again.
source show.sh

for model in models/crf/* models/python/crf-decoding.suitei; do
  case $model in
    */attributes.*) data=entities.attributes ;;
    */builtin.* | */pairs.*) data=tagged.txt ;;
    */resources.* | */packed.* | */conllu.* | */crf-decoding.*) data=entities.txt ;;
    *) data=text.txt ;;
  esac
  tail -n 12 data/$data >input.txt
  same json suitei crf tag "$model" input.txt --json
  suitei convert "$model" again.suitei
  cmp <(suitei crf tag "$model" input.txt --marginals) <(suitei crf tag again.suitei input.txt --marginals)
done
