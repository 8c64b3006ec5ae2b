#include "support/records.hpp"

#include <zlib.h>

#include "io/example.hpp"
#include "io/idx.hpp"
#include "io/tfrecord.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using namespace std::string_literals;

std::vector<std::string> read_all(const std::filesystem::path& path) {
  const io::RecordFile file(path);
  std::vector<std::string> records(file.size());
  for (std::int64_t i = 0; i < file.size(); ++i) records[i] = file.read(i);
  return records;
}

void write_gzip(const std::filesystem::path& path, const std::string& contents) {
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, contents.data(), contents.size());
  gzclose(file);
}

/// With 16 bytes of framing each, these start at bytes 0, 21 and 37.
std::vector<std::string> three_records() { return {"first", "", "the third"}; }

std::string place_of(std::size_t byte) {
  if (byte < 21) return "a.tfrec: record 0 at byte 0 ";
  return byte < 37 ? "a.tfrec: record 1 at byte 21 " : "a.tfrec: record 2 at byte 37 ";
}

TEST(TfRecord, RecordsComeBackAsWritten) {
  const TempDir folder;
  write_text(folder / "a.tfrec", tfrecord_bytes(three_records()));
  EXPECT_EQ(read_all(folder / "a.tfrec"), three_records());
}

TEST(TfRecord, ACutAtAnyByteNamesFileRecordAndOffset) {
  const TempDir folder;
  const std::string whole = tfrecord_bytes(three_records());
  for (std::size_t size = 0; size < whole.size(); ++size) {
    if (size == 21 || size == 37) continue;  // between records: a valid, shorter file
    write_text(folder / "a.tfrec", whole.substr(0, size));
    EXPECT_TRUE(fails_with([&] { read_all(folder / "a.tfrec"); }, {place_of(size), "cut short"}));
  }
}

TEST(TfRecord, AChangeAtAnyByteNamesFileRecordAndOffset) {
  const TempDir folder;
  const std::string whole = tfrecord_bytes(three_records());
  for (std::size_t byte = 0; byte < whole.size(); ++byte) {
    std::string changed = whole;
    changed[byte] ^= 1 << byte % 7;
    write_text(folder / "a.tfrec", changed);
    EXPECT_TRUE(fails_with([&] { read_all(folder / "a.tfrec"); }, {place_of(byte), "damaged"}));
  }
}

TEST(TfRecord, AFileCutAfterItWasIndexedIsAnError) {
  const TempDir folder;
  write_text(folder / "a.tfrec", tfrecord_bytes(three_records()));
  const io::RecordFile file(folder / "a.tfrec");
  std::filesystem::resize_file(folder / "a.tfrec", 40);
  EXPECT_TRUE(fails_with([&] { (void)file.read(2); }, {place_of(40), "25 bytes expected, 3 left"}));
}

TEST(TfRecord, AHugeLengthIsRefusedFromTheHeader) {
  const TempDir folder;
  // Any 8 bytes in a record are followed by their checksum, so they serve as a header.
  write_text(folder / "a", tfrecord_bytes({little_endian(1ULL << 40, 8)}).substr(12));
  EXPECT_TRUE(fails_with([&] { read_all(folder / "a"); }, {"record 0", "limit is 1 GiB"}));
}

class Compressed : public ::testing::Test {
 protected:
  Compressed() { setenv("LOCKSTEP_CACHE", (folder / "cache").c_str(), 1); }
  ~Compressed() override { unsetenv("LOCKSTEP_CACHE"); }

  [[nodiscard]] std::string gzip(const std::string& contents) const {
    write_gzip(folder / "scratch", contents);
    return read_text(folder / "scratch");
  }

  static std::string zlib(const std::string& contents) {
    uLongf size = compressBound(contents.size());
    std::string packed(size, '\0');
    compress(reinterpret_cast<Bytef*>(packed.data()), &size,
             reinterpret_cast<const Bytef*>(contents.data()), contents.size());
    return packed.substr(0, size);
  }

  [[nodiscard]] std::vector<std::filesystem::path> cached_files() const {
    std::vector<std::filesystem::path> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / "cache")) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return files;
  }

  TempDir folder;
  const std::string plain = tfrecord_bytes(three_records());
};

TEST_F(Compressed, GzipAndZlibAreToldByTheirBytes) {
  for (const std::string& file :
       {gzip(plain), zlib(plain), gzip(plain.substr(0, 30)) + gzip(plain.substr(30))}) {
    write_text(folder / "a", file);
    EXPECT_TRUE(io::is_tfrecord_file(folder / "a"));
    EXPECT_EQ(read_all(folder / "a"), three_records());
  }
  write_text(folder / "a.tfrec.gz", gzip("some other kind of file"));
  EXPECT_FALSE(io::is_tfrecord_file(folder / "a.tfrec.gz"));
}

TEST_F(Compressed, AFileIsUnpackedOnceUntilItChanges) {
  write_text(folder / "a", gzip(plain));
  (void)read_all(folder / "a");
  write_text(cached_files().at(0), tfrecord_bytes({"from the cache"}));
  EXPECT_EQ(read_all(folder / "a"), std::vector<std::string>{"from the cache"});
  write_text(folder / "a", gzip(tfrecord_bytes({"new"})));
  EXPECT_EQ(read_all(folder / "a"), std::vector<std::string>{"new"});
  EXPECT_EQ(cached_files().size(), 1);
}

TEST_F(Compressed, ACutOrAChangeAtAnyByteIsAnErrorOrLeavesTheRecordsIntact) {
  int number = 0;
  for (const std::string& whole : {gzip(plain), zlib(plain)}) {
    for (std::size_t byte = 0; byte < whole.size(); ++byte) {
      const auto cut = folder / std::to_string(number++);
      write_text(cut, whole.substr(0, byte));
      EXPECT_TRUE(fails_with([&] { read_all(cut); }, {cut.string() + ": record ", " at byte "}));
      std::string changed = whole;
      changed[byte] ^= 4;
      const auto other = folder / std::to_string(number++);
      write_text(other, changed);
      // A gzip header holds a date, which no checksum covers.
      if (!fails_with([&] { read_all(other); }, {other.string() + ": record ", " at byte "})) {
        EXPECT_EQ(read_all(other), three_records()) << byte;
      }
    }
  }
}

TEST_F(Compressed, WhatComesBeforeACutCanBeSaved) {
  const std::string whole = gzip(plain);
  write_text(folder / "a", whole.substr(0, whole.size() - 12));
  const io::RecordFile file(folder / "a", io::RecordFile::OnDamage::note);
  EXPECT_EQ(file.read(0), "first");
  EXPECT_EQ(file.damage().size(), 1);
  EXPECT_TRUE(fails_with([&] { (void)file.read(2); }, {"record 2 at byte 37", "cut short"}));
}

TEST(TfRecord, ReadsWhatTensorFlowWrote) {
  LOCKSTEP_NEEDS_TEST_DATA();
  const std::vector<std::string> records = read_all(data_dir() / "graphemes/val-674.tfrec");
  ASSERT_EQ(records.size(), 674);
  EXPECT_EQ(io::parse_example(records.back()).value().names(),
            (std::vector<std::string>{"image_id", "img", "is_vowel", "letter", "place"}));
}

TEST(Example, FeaturesAreSortedAndSingleValuesAreScalars) {
  const Array box({2}, {0.5f, -1.f});
  const Array label = Array::scalar<std::int64_t>(-3);
  const Array tags({2}, {"a\0b"s, ""s});
  EXPECT_EQ(io::parse_example(example_bytes({{"tags", tags}, {"box", box}, {"label", label}})),
            (Arrays{{"box", box}, {"label", label}, {"tags", tags}}));
}

TEST(Example, UnpackedListsAreRead) {
  EXPECT_EQ(io::parse_example("\x0a\x0d\x0a\x0b\x0a\x01n\x12\x06\x1a\x04\x08\x05\x08\x06"),
            (Arrays{{"n", Array({2}, std::vector<std::int64_t>{5, 6})}}));
}

TEST(Example, OtherBytesAreNotAnExample) {
  EXPECT_FALSE(io::parse_example("plain text"));
  EXPECT_FALSE(io::parse_example(""));
}

TEST(Idx, PlainAndGzipFilesGiveTheSameArray) {
  const TempDir folder;
  write_text(folder / "plain", idx_bytes({2, 1, 2}, "\1\2\3\xff"));
  write_gzip(folder / "packed", read_text(folder / "plain"));
  const Array expected({2, 1, 2}, std::vector<std::uint8_t>{1, 2, 3, 255});
  EXPECT_EQ(io::read_idx(folder / "plain"), expected);
  EXPECT_EQ(io::read_idx(folder / "packed"), expected);
}

TEST(Idx, AFileCutAtAnyByteIsAnError) {
  const TempDir folder;
  write_text(folder / "plain", idx_bytes({2, 3}, "abcdef"));
  write_gzip(folder / "packed", read_text(folder / "plain"));
  for (const std::string& whole : {read_text(folder / "plain"), read_text(folder / "packed")}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      write_text(folder / "part", whole.substr(0, size));
      EXPECT_TRUE(fails_with([&] { io::read_idx(folder / "part"); }, {"part is"})) << size;
    }
  }
}

TEST(Idx, AShapeThatDoesNotFitTheFileIsAnError) {
  const TempDir folder;
  write_text(folder / "a", idx_bytes({4'000'000'000, 100, 100}, "abc"));
  EXPECT_TRUE(fails_with([&] { io::read_idx(folder / "a"); }, {"cut short", "3 found"}));
  write_text(folder / "a", idx_bytes({2}, "abc"));
  EXPECT_TRUE(fails_with([&] { io::read_idx(folder / "a"); }, {"longer than its shape [2]"}));
}

TEST(Idx, TheLabelFileIsFoundBesideTheImages) {
  const TempDir folder;
  const auto images = folder / "images/t10k-images-idx3-ubyte";
  EXPECT_TRUE(fails_with([&] { io::idx_label_file(images); }, {"t10k-labels-idx1-ubyte"}));
  write_text(folder / "images/t10k-labels-idx1-ubyte.gz", "");
  EXPECT_EQ(io::idx_label_file(images), folder / "images/t10k-labels-idx1-ubyte.gz");
}

}  // namespace
}  // namespace lockstep::test
