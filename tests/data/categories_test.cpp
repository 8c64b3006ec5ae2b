#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using Words = std::vector<std::string>;

class Categories : public testing::Test {
 protected:
  data::TableSet read(const std::string& text, const data::TableOptions& options = {
                                                   .categories = true, .gaps = true}) const {
    write_text(dir / "table.csv", text);
    return data::table(dir / "table.csv", options);
  }

  TempDir dir;
};

TEST_F(Categories, EachHasAFeatureWhoseNameReadsOtherDataAlike) {
  const data::TableSet set =
      read("label,zone,size,note\na,north,1,x y\nb,South,NA,y z\na,south,3,z w\nb,,4,w x\n");
  EXPECT_EQ(set.columns,
            (Words{"zone = South", "zone = north", "zone is missing", "size", "size is missing"}));
  const Array rows = set.dataset.column("features");
  EXPECT_EQ(rows.row(0), Array({5}, {0.F, 1.F, 0.F, 1.F, 0.F}));
  EXPECT_TRUE(std::isnan(rows.row(1).at(3)));
  EXPECT_EQ(rows.row(1).at(4), 1);
  EXPECT_EQ(rows.row(2), Array({5}, {1.F, 0.F, 0.F, 3.F, 0.F}));
  EXPECT_EQ(rows.row(3), Array({5}, {0.F, 0.F, 1.F, 4.F, 0.F}));

  const data::TableSet other =
      read("size;zone\n2,5;NORTH\n7;east\n", {.columns = set.columns, .labelled = false});
  EXPECT_EQ(other.dataset.column("features"),
            Array({2, 5}, {0.F, 1.F, 0.F, 2.5F, 0.F, 0.F, 0.F, 0.F, 7.F, 0.F}));
}

TEST_F(Categories, AWordAmongNumbersIsAnErrorUnlessTheyAreGrades) {
  std::string slip = "label,x\n";
  std::string grades = slip;
  for (int i = 0; i < 30; ++i) {
    slip += "a," + (i == 17 ? "1.2x" : std::to_string(i * i)) + "\n";
    grades += "a," + (i % 3 == 2 ? "2+" : std::to_string(i % 3)) + "\n";
  }
  EXPECT_TRUE(fails_with([&] { read(slip); }, {"line 19", "1.2x"}));
  EXPECT_EQ(read(grades).columns, (Words{"x = 0", "x = 1", "x = 2+"}));
}

TEST_F(Categories, AColumnOfTimesWithGapsIsStillCentred) {
  const data::TableSet set = read("label,time\na,1700000001\nb,\na,1700000004\n",
                                  {.center = true, .categories = true, .gaps = true});
  EXPECT_EQ(set.columns, (Words{"time - 1700000001", "time is missing"}));
  EXPECT_EQ(set.dataset.column("features").row(2).at(0), 3);
}

}  // namespace
}  // namespace lockstep::test
