#include "recipes/options.hpp"

#include "support/errors.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using namespace std::chrono_literals;
using recipes::OptionInfo;
using recipes::Options;
using recipes::set_option;
using Words = std::vector<std::string>;

TEST(Options, TextBecomesTheMembersOwnType) {
  Options options;
  set_option(options, "--Freeze-Epochs", {"010"});
  set_option(options, "size", {"137X236"});
  set_option(options, "raw_shape", {"4x6x3"});
  set_option(options, "hidden", {"16", " 8"});
  set_option(options, "model", {"Small_CNN"});
  set_option(options, "seed", {"18446744073709551615"});
  set_option(options, "time_limit", {"2h50m"});
  set_option(options, "checkpoint_every", {"100"});
  set_option(options, "overwrite", {"Yes"});
  EXPECT_EQ(options.freeze_epochs, 10);
  EXPECT_EQ(options.size, Extent(137, 236));
  EXPECT_EQ(options.data.raw_shape, (Shape{4, 6, 3}));
  EXPECT_EQ(options.hidden, (std::vector<std::int64_t>{16, 8}));
  EXPECT_EQ(options.model, "small-cnn");
  EXPECT_EQ(options.seed, UINT64_MAX);
  EXPECT_EQ(options.time_limit, 170min);
  EXPECT_EQ(std::get<std::int64_t>(*options.checkpoint_every), 100);
  EXPECT_TRUE(options.overwrite);
  set_option(options, "size", {});
  EXPECT_FALSE(options.size);
}

TEST(Options, EachRowSetsItsOwnMemberAndNoOther) {
  const auto sample_for = [](const OptionInfo& info) -> std::string {
    if (!info.choices.empty()) return info.choices.back();
    if (info.name == "pixel_range") return "-1:1";
    switch (info.type) {
      case OptionInfo::Type::flag: return "true";
      case OptionInfo::Type::integer: return "7";
      case OptionInfo::Type::real: return "0.25";
      case OptionInfo::Type::text: return "cpu:2";
      case OptionInfo::Type::size:
      case OptionInfo::Type::shape: return "3x5";
      case OptionInfo::Type::duration:
      case OptionInfo::Type::interval: break;
    }
    return "0.00001s";
  };
  for (const OptionInfo& info : recipes::list_options()) {
    Options options;
    set_option(options, info.name, {sample_for(info)});
    for (const recipes::OptionRow& row : recipes::option_table()) {
      EXPECT_EQ(text_of(row, options), row.name == info.name ? sample_for(info) : "") << info.name;
    }
  }
}

TEST(Options, AMistakeIsAUsageErrorThatNamesItsOption) {
  const std::vector<std::pair<std::string, Words>> cases = {
      {"optimizer", {"adamax"}}, {"epochs", {"0"}},       {"epochs", {"1", "2"}},
      {"lr", {"nan"}},           {"size", {"8x"}},        {"raw_shape", {"8"}},
      {"time_limit", {"90"}},    {"strategy", {"cpu:0"}}, {"val", {""}},
      {"overwrite", {"maybe"}},  {"depth", {"3"}}};
  for (const auto& mistake : cases) {
    Options options;
    const Error error = error_from([&] { set_option(options, mistake.first, mistake.second); });
    EXPECT_EQ(error.kind(), ErrorKind::usage) << error.what();
    EXPECT_EQ(error.option(), mistake.first) << error.what();
  }
}

TEST(Options, DefaultsFillOnlyWhatIsUnsetEvenWhereAGivenValueIsTheUsualOne) {
  Options options{.freeze_epochs = 0, .optimizer = "adam"};
  recipes::fill_unset(options, {.epochs = 9, .freeze_epochs = 2, .optimizer = "sgd"});
  EXPECT_EQ(options.epochs, 9);
  EXPECT_EQ(options.freeze_epochs, 0);
  EXPECT_EQ(options.optimizer, "adam");
  EXPECT_FALSE(options.lr);
}

TEST(ConfigFile, KeepsCommentMarksInsideValuesAndReadsUtf16) {
  const TempDir dir;
  const std::string text = "# a run\r\nVal-Split = 0.2 ; a fifth\r\nval = \"a #1\"\r\nid = b#2\r\n";
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide += {letter, '\0'};
  for (const std::string& contents : {text, wide}) {
    write_text(dir / "a.conf", contents);
    Words found;
    for (const auto& [place, name, value] : recipes::read_config(dir / "a.conf")) {
      found.insert(found.end(), {place.substr(place.rfind('/') + 1), name, value});
    }
    EXPECT_EQ(found, (Words{"a.conf:2", "val_split", "0.2", "a.conf:3", "val", "a #1", "a.conf:4",
                            "id", "b#2"}));
  }
}

}  // namespace
}  // namespace lockstep::test
