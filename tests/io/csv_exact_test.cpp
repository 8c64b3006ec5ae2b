#include "io/csv_writer.hpp"
#include "lockstep/files.hpp"
#include "lockstep/random.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using Rows = std::vector<std::vector<std::string>>;

class ExactCsv : public ::testing::Test {
 protected:
  [[nodiscard]] Rows there_and_back(const Rows& rows) const {
    write_csv(folder / "a.csv", rows);
    return io::read_csv_exact(folder / "a.csv");
  }
  [[nodiscard]] Rows read(const std::string& text) const {
    write_text(folder / "a.csv", text);
    return io::read_csv_exact(folder / "a.csv");
  }

  TempDir folder;
};

TEST_F(ExactCsv, KeepsWhatAReaderOfSpreadsheetsWouldDropOrChange) {
  const std::vector<Rows> tables = {{{"id", "label"}, {"id", "label"}, {"a", "b"}},
                                    {{"1", "2"}, {"3", "4"}},
                                    {{"a", "", "b"}, {"", "", ""}, {" x ", "", "\t"}},
                                    {{"a;b;c"}, {""}, {"1;2;3"}},
                                    {{"sep=;"}, {"# x"}},
                                    {{"\xef\xbb\xbf", "caf\xe9"}, {"\1", std::string(1, '\0')}},
                                    {{"epoch", "loss"}},
                                    {}};
  for (const Rows& rows : tables) EXPECT_EQ(there_and_back(rows), rows);
}

TEST_F(ExactCsv, RandomTablesOfAwkwardCharactersComeBackAsTheyWere) {
  constexpr std::string_view characters = ",\"\r\n '-a1";
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    Rows rows(1 + random.below(5), std::vector<std::string>(random.below(4)));
    for (auto& row : rows) {
      for (std::string& cell : row) {
        cell.resize(random.below(5));
        for (char& c : cell) c = characters[random.below(std::ssize(characters))];
      }
    }
    ASSERT_EQ(there_and_back(rows), rows);
  }
}

TEST_F(ExactCsv, AFormulaComesBackWithTheMarkThatGuardsIt) {
  EXPECT_EQ(there_and_back({{"=1+1", "-3"}}), (Rows{{"'=1+1", "-3"}}));
}

TEST_F(ExactCsv, TakesWindowsLineEndsAndNoneAtTheEnd) {
  EXPECT_EQ(read("a,b\r\n\"1\",2\r\n3,"), (Rows{{"a", "b"}, {"1", "2"}, {"3", ""}}));
}

TEST_F(ExactCsv, DamageNamesTheFileAndTheLine) {
  const auto refuses = [&](const std::string& text, const std::string& cause) {
    return fails_with([&] { (void)read(text); }, {"a.csv: " + cause});
  };
  EXPECT_TRUE(refuses("a,b\n\"1\n\",2\n3\n", "line 4 has 1 cells, but the header has 2"));
  EXPECT_TRUE(refuses("a,b\n1,\"2\n3,4\n", "line 2 opens a quote"));
  EXPECT_TRUE(refuses("a,b\n\"1\"x,2\n", "line 2 has a quote"));
  EXPECT_TRUE(refuses("a,b\n1\"x,2\n", "line 2 has a quote"));
}

}  // namespace
}  // namespace lockstep::test
