#include "io/text/text_reader.h"

#include <rapidcheck.h>
#include <zlib.h>

#include "support/files.h"

namespace suitei::io {
namespace {

using testing::HasSubstr;

std::string read_text(std::string bytes, std::string_view encoding = {}, std::size_t block = 3) {
  TextReader reader(bytes_in_memory(std::move(bytes)), "in.txt", encoding);
  std::string text;
  for (TextBlock lines; reader.read(lines, block); text += lines.text) {
    EXPECT_EQ(lines.first_line, 1 + std::ranges::count(text, '\n'));
  }
  return text;
}

TEST(TextReader, AnyLineEndsAndBlockSizeGiveTheSameLines) {
  EXPECT_TRUE(rc::check([] {
    const auto words = *rc::gen::container<std::vector<std::string>>(
        rc::gen::element<std::string>("", "a", "東京 都"));
    const auto end = *rc::gen::element<std::string>("\n", "\r\n", "\r");
    auto saved = *rc::gen::element<std::string>("", "\xEF\xBB\xBF");
    std::string clean;
    for (const std::string& word : words) {
      saved += word + end;
      clean += word + '\n';
    }
    RC_ASSERT(read_text(saved + "last", {}, *rc::gen::inRange(1, 20)) == clean + "last\n");
  }));
}

TEST(TextReader, ConvertsTheNamedEncoding) {
  EXPECT_EQ(read_text("\x93\x8C\x8B\x9E\x87\x40\r\n", "cp932"), "東京①\n");
  EXPECT_EQ(read_text("\xC5\xEC\xB5\xFE", "EUC-JP"), "東京\n");
  EXPECT_EQ(read_text(std::string("\xFF\xFE\x71\x67\n\0a\0", 8), "UTF-16"), "東\na\n");
  EXPECT_EQ(read_text("\xFF", "bytes"), "\xFF\n");
}

TEST(TextReader, NamesTheLineOfBytesOutsideTheEncoding) {
  const auto error = [](const std::string& bytes, std::string_view encoding) {
    return test::error_from([&] { return read_text(bytes, encoding, 100); });
  };
  EXPECT_THAT(error("a\nb\n\x93\x8C\n", {}), HasSubstr("in.txt:3: the text is not valid UTF-8"));
  EXPECT_THAT(error(std::string("a\0\n\0", 4), {}), HasSubstr("--encoding"));
  EXPECT_THAT(error(std::string("a\nb\0\n", 5), {}), HasSubstr("in.txt:2: the text has a NUL"));
  EXPECT_THAT(error("a\n\xC5", "EUC-JP"), HasSubstr("in.txt:2: the text is not valid EUC-JP"));
  EXPECT_THAT(error("a", "runes"), HasSubstr("unknown encoding 'runes'"));
}

TEST(TextReader, ReadsJoinedGzipFilesAndRefusesCutOnes) {
  const test::ScratchDirectory scratch;
  const std::filesystem::path path = scratch.path() / "in.gz";
  for (const char* line : {"one\n", "two\n"}) {
    gzFile file = gzopen(path.c_str(), "ab");
    gzputs(file, line);
    gzclose(file);
  }
  EXPECT_EQ(TextReader(path).read_rest(), "one\ntwo\n");
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  EXPECT_THAT(test::error_from([&] { return TextReader(path).read_rest(); }),
              HasSubstr("ends early"));
}

}  // namespace
}  // namespace suitei::io
