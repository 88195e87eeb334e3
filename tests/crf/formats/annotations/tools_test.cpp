// Each tool's file is read by that tool's rules, or refused with the cause.

#include <filesystem>
#include <string>

#include "crf/formats/annotations/reading.h"

namespace suitei::crf {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

std::string learnt(std::string_view json, const ReadOptions& options = {}) {
  return read_json(json, options).summary();
}

std::string repeated(const std::string& line, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += line + "\n";
  return text;
}

/// A task of Label Studio with one annotation.
std::string task(std::string_view data, std::string_view results) {
  return fmt::format(R"({{"id": 1, "data": {}, "annotations": [{{"result": [{}]}}]}})", data,
                     results);
}

std::string region(std::string_view value, std::string_view to_name = "text") {
  return fmt::format(R"({{"from_name": "of_{0}", "to_name": "{0}", "value": {{{1}}}}})", to_name,
                     value);
}

TEST(Doccano, ItsOwnKeyBeatsWhatWasImported) {
  const Reading reading =
      read_json(R"({"text": "Ada left Oslo", "spans": [{"start": 9, "end": 13, "label": "LOC"}],
                    "label": [[0, 3, "PER"]]})");
  EXPECT_EQ(reading.summary(), "Ada left Oslo {PER Ada}|");
  EXPECT_THAT(reading.note, EndsWith("read as doccano's export, with the labels under 'label'"));
  EXPECT_EQ(learnt(R"({"text": "Ada", "label": [[0, 3, "PER"]], "entities": [], "relations": []})"),
            "Ada|");
  EXPECT_EQ(learnt(R"({"text": "Ada", "spans": [[0, 3, "PER"]], "label": [], "Comments": []})"),
            "Ada|");
}

TEST(Recognition, TwoKeysOfNoToolAreNamedWithTheOption) {
  const char* json =
      R"({"text": "Ada in Kyoto", "spans": [[0, 3, "PER"]], "entities": [[7, 12, "LOC"]]})";
  EXPECT_THAT(learnt(json), AllOf(HasSubstr("'entities' and 'spans'"), HasSubstr("--label-key")));
  EXPECT_EQ(learnt(json, {.label_key = {"entities"}}), "Ada in Kyoto {LOC Kyoto}|");
  EXPECT_EQ(learnt(json, {.label_key = {"spans", "entities"}}),
            "Ada in Kyoto {PER Ada} {LOC Kyoto}|");
  EXPECT_THAT(learnt(json, {.label_key = {"span"}}),
              HasSubstr("no record has labels under 'span'"));
}

TEST(Recognition, ARecordThatWentThroughTwoToolsIsUnclear) {
  const char* json = R"({"text": "Ada", "spans": [], "answer": "accept", "label": [[0, 3, "PER"]],
                         "Comments": []})";
  EXPECT_THAT(learnt(json), HasSubstr("'spans' and 'label'"));
  EXPECT_EQ(learnt(json, {.label_key = {"label"}}), "Ada {PER Ada}|");
}

TEST(Recognition, SpansUnderAnUnknownKeyNeedTheOption) {
  const char* json = R"({"text": "Ada", "gold": [[0, 3, "PER"]], "spans": []})";
  EXPECT_THAT(learnt(json), HasSubstr("--label-key gold"));
  EXPECT_EQ(learnt(json, {.label_key = {"gold"}}), "Ada {PER Ada}|");
  EXPECT_THAT(learnt(R"({"text": "Ada", "annotation_id": 1, "label": "[(0, 3, 'PER')]"})"),
              HasSubstr("the spans under 'label' are not read"));
}

TEST(Recognition, ALateRecordOfAnotherKindIsAFault) {
  const std::string start = repeated(R"({"text": "Ada", "spans": [[0, 3, "PER"]]})", 250);
  EXPECT_THAT(learnt(start + R"({"text": "Bob", "spans": [], "gold": [[0, 3, "PER"]]})"),
              HasSubstr("a.jsonl:251: the labels under 'gold' would go unread"));
  EXPECT_THAT(learnt(start + R"({"text": "Bob", "spans": [], "answer": "reject"})"),
              HasSubstr("a.jsonl:251: the record belongs to Prodigy's export"));
}

TEST(Recognition, LabelsMayStartLate) {
  const Reading reading = read_json(repeated(R"({"text": "Bob"})", 500) +
                                    R"({"text": "Ada", "entities": [[0, 3, "PER"]]})");
  EXPECT_EQ(reading.summary(), "Ada {PER Ada}|");
  EXPECT_THAT(reading.warning("skipped_records"), HasSubstr("nobody has annotated them: 500"));
}

TEST(HuggingFace, SpansBeatPartsOfSpeech) {
  const std::string start = R"({"tokens": ["Ada", "left"], "pos_tags": ["NNP", "VBD"])";
  EXPECT_EQ(learnt(start + R"(, "text": "Ada left", "spans": [[0, 3, "PER"]]})"),
            "Ada left {PER Ada}|");
  EXPECT_EQ(learnt(start + "}"), "Ada left [NNP] [VBD]|");
  const std::string both = start + R"(, "ner_tags": ["B-PER", "O"], "chunks": ["B-NP", "?"]})";
  EXPECT_EQ(learnt(both), "Ada left [B-PER] [O]|");
  EXPECT_EQ(learnt(both, {.unknown_label = "?", .label_key = {"chunks"}}), "Ada left [B-NP] []|");
}

TEST(SpanLists, ThoseThatATableChangedAreRead) {
  for (const char* spans :
       {R"("entities": {"start": [3], "end": [8], "label": ["LOC"]})",
        R"("entities": {"span": [[3, 8]], "type": ["LOC"]})", R"("label": "[[3,8,\"LOC\"]]")",
        R"("spans": {"sc": [{"start": 3, "end": 8, "label": "LOC"}]})"}) {
    EXPECT_EQ(learnt(fmt::format(R"({{"text": "To Kyoto", {}}})", spans)), "To Kyoto {LOC Kyoto}|");
  }
  EXPECT_EQ(learnt(R"({"text": "Hi", "entities": {"start": [], "end": [], "label": []}})"), "Hi|");
}

TEST(Spacy, WhatIsNotReadIsNeverLearntAsNoEntity) {
  EXPECT_THAT(learnt(R"(["Ada left", {"entities": ["U-PER", "O"]}])"),
              HasSubstr("a span needs a start and an end"));
  const std::string unset = R"({"text": "Ada", "tokens": [{"id": 0, "start": 0, "end": 3}]})";
  EXPECT_THAT(learnt(unset), HasSubstr("no record is annotated"));
  const Reading reading =
      read_json(unset + R"({"text": "Hi", "ents": [], "tokens": [{"start": 0}]})");
  EXPECT_EQ(reading.summary(), "Hi|");
  EXPECT_THAT(reading.warning("skipped_records"), HasSubstr(": 1\n"));
  const char* both =
      R"({"text": "Ada", "ents": [[0, 3, "PER"]], "spans": {"sc": [[0, 3, "NAME"]]}})";
  EXPECT_THAT(learnt(both), HasSubstr("'ents' and 'spans.sc'"));
  EXPECT_EQ(learnt(both, {.label_key = {"spans.sc"}}), "Ada {NAME Ada}|");
}

TEST(SpanLists, TagsAreJoinedIntoEntities) {
  EXPECT_EQ(learnt(R"(["Ada King Bob ran", [[4, 8, "I-PER"], [0, 3, "B-PER"], [9, 12, "B-PER"],
                                            [13, 16, "O"]]])"),
            "Ada King Bob ran {PER Ada King} {PER Bob}|");
  EXPECT_EQ(learnt(R"(["a b c", [[0, 1, "B-X"], [2, 3, "L-X"], [4, 5, "U-X"]]])"),
            "a b c {X a b} {X c}|");
  EXPECT_EQ(learnt(R"(["a b", [[0, 1, "B-cell"], [2, 3, "T-cell"]]])"),
            "a b {B-cell a} {T-cell b}|");
}

TEST(JsonMin, ATaskThatNobodyHasLabelledIsSkipped) {
  const Reading reading = read_json(R"([
      {"id": 1, "text": "Bob left", "annotation_id": null, "label": [[0, 3, "OLD"]]},
      {"id": 2, "text": "Nobody", "annotation_id": 5, "label": [[0, 6, "OLD"]]},
      {"id": 3, "text": "Ada", "annotation_id": 6, "label": [{"start": 0, "end": 3, "labels": ["PER"]}]}])");
  EXPECT_EQ(reading.summary(), "Nobody|Ada {PER Ada}|");
  EXPECT_THAT(reading.warning("skipped_records"), HasSubstr("nobody has annotated them: 1\n"));
  EXPECT_THAT(reading.note, AllOf(HasSubstr("JSON-MIN"), EndsWith("1 of 2 texts have no entity")));
  EXPECT_THAT(learnt(R"({"text": "Bob left", "annotation_id": null})"),
              HasSubstr("no record is annotated"));
}

TEST(JsonMin, TheLatestAnnotationOfATaskStands) {
  const Reading reading = read_json(R"(
      {"id": 1, "text": "Ada", "annotation_id": 9, "label": [{"start": 0, "end": 3, "labels": ["PER"]}]}
      {"id": 1, "text": "Ada", "annotation_id": 4, "label": [{"start": 0, "end": 3, "labels": ["ORG"]}]})");
  EXPECT_EQ(reading.summary(), "Ada {PER Ada}|");
  EXPECT_THAT(reading.warning("several_annotations"), HasSubstr(": 1\n"));
}

TEST(TextKeys, TheTextIsWhereTheSpansSayItIs) {
  const std::string mira = R"("start": 0, "end": 4, "text": "Mira", "labels": ["PER"])";
  const Reading reading = read_json(R"({"id": 1, "ner": "Mira left", "label": [{)" + mira + "}]}");
  EXPECT_EQ(reading.summary(), "Mira left {PER Mira}|");
  EXPECT_THAT(reading.note, HasSubstr("the text is under 'ner'"));
  EXPECT_EQ(learnt(task(R"({"body": "Mira left", "source": "a newspaper"})", region(mira))),
            "Mira left {PER Mira}|");
  const char* unstated =
      R"({"body": "Mira left", "source": "a newspaper", "spans": [[0, 4, "PER"]]})";
  EXPECT_THAT(learnt(unstated), HasSubstr("--text-key"));
  EXPECT_EQ(learnt(unstated, {.text_key = "body"}), "Mira left {PER Mira}|");
  EXPECT_THAT(learnt(task(R"({"a": "Mira left", "b": "Mira came"})", region(mira))),
              HasSubstr("--text-key"));
}

TEST(LabelStudio, EachSpanLiesInItsOwnField) {
  const char* data = R"({"text": "Bob left", "title": "Oslo news"})";
  const std::string in_title = region(R"("start": 0, "end": 4, "labels": ["LOC"])", "title");
  const std::string both = in_title + "," + region(R"("start": 0, "end": 3, "labels": ["PER"])");
  EXPECT_EQ(learnt(task(data, in_title)), "Oslo news {LOC Oslo}|");
  EXPECT_EQ(learnt(task(data, both)), "Oslo news {LOC Oslo}|Bob left {PER Bob}|");
  EXPECT_EQ(learnt(task(data, both), {.label_key = {"of_text"}}), "Bob left {PER Bob}|");
}

TEST(LabelStudio, EveryKindOfRegionIsReadOrRefusedByName) {
  const auto with = [](const std::string& labels) {
    return learnt(task(R"({"text": "Oslo"})", region(R"("start": 0, "end": 4, )" + labels)));
  };
  EXPECT_EQ(with(R"("labels": ["NAME", "PER"])"), "Oslo {NAME Oslo} {PER Oslo}|");
  EXPECT_EQ(with(R"("labels": [])"), "Oslo|");
  EXPECT_EQ(with(R"("taxonomy": [["LOC"]])"), "Oslo {LOC Oslo}|");
  EXPECT_EQ(with(R"("taxonomy": [["LOC", "City"]])"), "Oslo {LOC/City Oslo}|");
  EXPECT_THAT(with(R"("startOffset": 0, "hypertextlabels": ["LOC"])"), HasSubstr("lie in HTML"));
  EXPECT_THAT(with(R"("startOffset": 0, "labels": ["LOC"])"), HasSubstr("lie in HTML"));
  EXPECT_THAT(with(R"("paragraphlabels": ["LOC"])"), HasSubstr("lie in paragraphs"));
  EXPECT_EQ(learnt(task(R"({"text": "Oslo"})", R"(
                {"id": "r", "value": {"start": 0, "end": 4, "labels": ["LOC"]}},
                {"id": "r", "value": {"start": 0, "end": 4, "taxonomy": [["Norway"]]}},
                {"id": "r", "value": {"start": 0, "end": 4, "text": ["a comment"]}})")),
            "Oslo {LOC Oslo}|");
}

TEST(LabelStudio, ALinkIsNoText) {
  const char* data = R"({"text": "/data/upload/1/a.txt"})";
  for (const std::string& results :
       {region(R"("start": 0, "end": 4, "text": "Mira", "labels": ["PER"])"),
        region(R"("start": 0, "end": 4, "labels": ["PER"])"), std::string()}) {
    EXPECT_THAT(learnt(task(data, results), {.keep_going = true}),
                HasSubstr("the export holds no text"));
  }
}

TEST(Offsets, AStatedTextIsLearntWhereItIsOrNotAtAll) {
  const auto with = [](int start, std::string_view text) {
    return learnt(
        task(R"({"text": "Hi 😀😀😀😀😀😀😀\r\nMira flew\r\nto Oslo"})",
             region(fmt::format(R"("start": {}, "end": {}, "text": "{}", "labels": ["X"])", start,
                                start + 4, text))));
  };
  for (const int start : {11, 12, 18, 19, 33})
    EXPECT_THAT(with(start, "Mira"), EndsWith("{X Mira}|"));
  EXPECT_THAT(with(17, "Mira"), HasSubstr("states 'Mira', but the text there is 'flew'"));
  EXPECT_EQ(learnt(task(R"({"text": "New\nYork"})",
                        region(R"("start": 0, "end": 8, "text": "New\\nYork", "labels": ["X"])"))),
            "New\nYork {X New\nYork}|");
}

TEST(Offsets, ATieGoesToTheToolOrIsRefused) {
  const std::string tied = R"({"text": "😋寿司は東京", "label": [[4, 6, "X"]])";
  EXPECT_THAT(learnt(tied + "}"),
              AllOf(HasSubstr("is '東京' or 'は東'"), HasSubstr("--offset-unit")));
  EXPECT_THAT(learnt(tied + "}", {.offset_unit = OffsetUnit::code_points}), EndsWith("{X 東京}|"));
  EXPECT_THAT(learnt(tied + R"(, "Comments": []})"), EndsWith("{X は東}|"));
  // As UTF-16 this would be the whole of "bc".
  EXPECT_THAT(learnt(R"({"text": "😋 bc d", "spans": [[3, 5, "X"]], "answer": "accept"})"),
              EndsWith("{X c }|"));
}

TEST(Offsets, ASpanPastItsTextIsNotRescuedByAnotherUnit) {
  const std::string start = repeated(R"(["😋 I love Kyoto 東京", [[9, 14, "X"]]])", 3);
  EXPECT_THAT(learnt(start + R"(["東京です", [[0, 6, "X"]]])"),
              HasSubstr(":4: the X span from 0 to 6"));
  EXPECT_THAT(learnt(start + R"(["😋東京", [[2, 4, "X"]]])"),
              HasSubstr(":4: the X span from 2 to 4"));
}

TEST(Offsets, ThoseThatCountTokensAreRefused) {
  const std::string json = repeated(R"(["Yesterday Ada left", [[1, 2, "PER"]]])", 10);
  EXPECT_THAT(learnt(json), HasSubstr("10 of 10 spans start in the middle of a word"));
  EXPECT_EQ(read_json(json, {.offset_unit = OffsetUnit::code_points}).documents.size(), 10);
  const std::string units = repeated(R"(["200g", [[0, 3, "QTY"], [3, 4, "UNIT"]]])", 10);
  EXPECT_EQ(read_json(units).documents.size(), 10);
}

TEST(SpanLists, ADataFramesNanIsAMissingValue) {
  EXPECT_EQ(learnt(R"({"text": "\"NaN\\", "score": NaN, "spans": [[1, 4, "NaN"]], "x": -Infinity}
                      {"text": "Bob", "spans": NaN})"),
            R"("NaN\ {NaN NaN}|)");
}

TEST(NerAnnotator, SkippedTextsAreLeftOut) {
  const char* json =
      R"({"classes": ["PER"], "annotations": [null, ["Mira left", {"entities": [[0, 4, "PER"]]}]]})";
  const Reading reading = read_json(json);
  EXPECT_EQ(reading.summary(), "Mira left {PER Mira}|");
  EXPECT_THAT(reading.note, HasSubstr("NER Annotator"));
  EXPECT_EQ(learnt(json, {.labelled = false}), "Mira left|");
  EXPECT_THAT(learnt(R"({"classes": [], "annotations": [["a", {"entities": []}], ["b"]]})"),
              HasSubstr(":1: record 2: a span needs"));
}

TEST(Prodigy, YesOrNoAnswersAreMergedAndLeaveTheRestUnknown) {
  const auto answer = [](std::string_view span, std::string_view verdict) {
    return fmt::format(
        R"({{"text": "Ada left Oslo", "_view_id": "ner", "spans": [{}], "answer": "{}"}})", span,
        verdict);
  };
  const std::string json = answer(R"([0, 3, "PER"])", "accept") +
                           answer(R"([4, 8, "PER"])", "reject") +
                           answer(R"([9, 13, "LOC"])", "accept");
  EXPECT_EQ(learnt(json), "Ada left Oslo {PER Ada} {LOC Oslo} ...|");
  SequenceBatch batch;
  ASSERT_TRUE(SequenceReader::from_text(json, {}, "a.jsonl").read(batch));
  const TokenTexts& labels = batch.sequences()[0].labels();
  EXPECT_EQ(labels.at(0, 0), "B-PER");
  EXPECT_EQ(labels.count(1), 0);
  EXPECT_EQ(labels.at(2, 0), "B-LOC");
}

TEST(Prodigy, PassesOverOneTextAreMerged) {
  EXPECT_EQ(learnt(R"(
      {"text": "Ada left Oslo", "_input_hash": 1, "spans": [[0, 3, "PER"]], "answer": "accept"}
      {"text": "Nothing", "_input_hash": 2, "answer": "accept"}
      {"text": "Bob", "_view_id": "classification", "label": "NEWS", "answer": "accept"}
      {"text": "Ada left Oslo", "_input_hash": 1, "spans": [[9, 13, "LOC"]], "answer": "accept"})"),
            "Ada left Oslo {PER Ada} {LOC Oslo}|Nothing|");
}

TEST(Faults, EveryRecordIsListedOrLeftOut) {
  std::string json;
  for (int line = 1; line <= 330; ++line) {
    json += fmt::format("[\"Ada\", [[0, {}, \"PER\"]]]\n", line % 13 == 0 && line < 325 ? 9 : 3);
  }
  const Reading stopped = read_json(json);
  const Reading kept = read_json(json, {.keep_going = true});
  EXPECT_THAT(stopped.error,
              AllOf(HasSubstr("24 records have a fault"), HasSubstr("--keep-going")));
  EXPECT_TRUE(stopped.documents.empty());
  EXPECT_EQ(kept.documents.size(), 306);
  for (int line = 13; line < 325; line += 13) {
    const auto names_it = HasSubstr(fmt::format("a.jsonl:{}: the PER span from 0 to 9", line));
    EXPECT_THAT(stopped.error, names_it);
    EXPECT_THAT(kept.warning("faulty_records"), names_it);
  }
  EXPECT_THAT(learnt(R"(["a", [[0, 9, "X"]]])", {.keep_going = true}),
              AllOf(HasSubstr("1 record has a fault"), Not(HasSubstr("--keep-going"))));
}

TEST(RecordsToTag, KeepAllButTheirTextAndEarlierAnnotation) {
  const Reading reading = read_json(
      R"({"text": "a", "label": "positive", "entities": [[0, 1, "X"]], "annotation_id": 3, "id": 7})",
      {.labelled = false});
  EXPECT_EQ(reading.documents.at(0).other_keys, R"({"id":7,"label":"positive"})");
  EXPECT_EQ(learnt(R"({"body": "a", "text": "b"})", {.labelled = false, .text_key = "body"}), "a|");
}

Reading read_brat(std::string_view text, std::string_view annotations) {
  const test::ScratchDirectory folder;
  static_cast<void>(folder.write("a.txt", text));
  return read_path(folder.write("a.ann", annotations));
}

TEST(Brat, AnEventsTriggerIsNoEntity) {
  EXPECT_EQ(read_brat("p53 activates",
                      "T1\tProtein 0 3\tp53\nT2\tRegulation 4 13\tactivates\n"
                      "E1\tRegulation:T2 Cause:T1\n")
                .summary(),
            "p53 activates {Protein p53}|");
}

TEST(Brat, OnlyWhiteSpaceJoinsFragments) {
  EXPECT_EQ(read_brat("東と西日本", "T1\tLOC 0 1;3 5\t東 日本\n").summary(),
            "東と西日本 {LOC 東} {LOC 日本}|");
  EXPECT_THAT(read_brat("At the Red\n  Cross", "T1\tORG 7 10;13 18\tRed Cross\n").summary(),
              EndsWith("Cross {ORG Red\n  Cross}|"));
}

TEST(Brat, AFaultNamesItsLine) {
  EXPECT_THAT(read_brat("Ada left", "\nT1\tPER 4 8\tAda\n").error,
              HasSubstr("a.ann:2: the PER span from 4 to 8 states 'Ada'"));
  EXPECT_THAT(read_brat("Ada left", "T1\tPER 0 1;4 8\tA right\n").error,
              HasSubstr("states 'A right'"));
  EXPECT_THAT(read_brat("Ada left", "1\tPER 0 3\tAda\n").error,
              HasSubstr("a.ann:1: the line does not"));
}

TEST(Brat, AHugeTextIsRefusedBeforeItsEnd) {
  const test::ScratchDirectory folder;
  // A sparse file, which takes no room on disk and could not be held in memory.
  std::filesystem::resize_file(folder.write("a.txt", ""), std::uintmax_t{1} << 40U);
  EXPECT_THAT(read_path(folder.write("a.ann", "")).error, HasSubstr("larger than 64 MiB"));
}

}  // namespace
}  // namespace suitei::crf
