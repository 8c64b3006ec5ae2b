#include "io/hub.hpp"

#include <cstdlib>
#include <optional>

#include "io/loopback_server.hpp"
#include "lockstep/files.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

// The file served is "abc": its hashes are FIPS 180's example and `git hash-object`'s answer.
constexpr const char* sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
constexpr const char* git_hash = "f2ba8f84ab5c1bce84a7b441cb1959cfc7093b7f";
constexpr const char* commit = "0123456789abcdef0123456789abcdef01234567";
constexpr const char* file_url = "/org/net/resolve/main/model.safetensors";

std::string mirror_answer(const std::string& body, const std::string& tag = sha256,
                          const std::string& revision = commit) {
  return "HTTP/1.0 200 OK\r\ncontent-length: 3\r\netag: \"" + tag +
         "\"\r\nx-repo-commit: " + revision + "\r\n\r\n" + body;
}

class Hub : public ::testing::Test {
 protected:
  Hub() {
    for (const char* name :
         {"HF_HUB_CACHE", "XDG_CACHE_HOME", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"})
      set(name, "");
    set("HF_HOME", home.path());
    set("HF_ENDPOINT", server.url() + "/");
    set("no_proxy", "127.0.0.1");
    server.answer(file_url, mirror_answer("abc"));
  }
  ~Hub() override {
    for (const auto& [name, value] : saved_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
  }

  void set(const char* name, const std::string& value) {
    const char* old = std::getenv(name);
    saved_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name, value.c_str(), 1);
  }

  static fs::path fetch() { return io::hub_file("org/net", "model.safetensors"); }

  void answer_as_the_hub_does(const std::string& body) {
    server.answer(file_url, std::string("HTTP/1.0 302 Found\r\nLocation: /cdn\r\n") +
                                "X-Linked-Size: 3\r\nX-Linked-Etag: \"" + sha256 +
                                "\"\r\nX-Repo-Commit: " + commit + "\r\n\r\n");
    server.answer("/cdn", "HTTP/1.0 200 OK\r\nETag: \"the-store's-own\"\r\n\r\n" + body);
  }

  void expect_refusal(const std::string& cause) {
    EXPECT_TRUE(fails_with(fetch, {server.url() + file_url, cause}));
    for (const auto& entry : fs::recursive_directory_iterator(home.path())) {
      EXPECT_TRUE(entry.is_directory()) << entry.path() << " was left behind";
    }
  }

  TempDir home;
  fs::path cache = home / "hub/models--org--net";
  LoopbackServer server;

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(Hub, ADownloadIsLaidOutAsPythonsClientDoes) {
  const fs::path path = fetch();
  EXPECT_EQ(path, cache / "snapshots" / commit / "model.safetensors");
  EXPECT_EQ(fs::read_symlink(path), fs::path("../../blobs") / sha256);
  EXPECT_EQ(read_text(path), "abc");
  EXPECT_EQ(read_text(cache / "refs/main"), commit);
}

TEST_F(Hub, TheChecksumMayComeWithARedirect) {
  answer_as_the_hub_does("abc");
  EXPECT_EQ(read_text(fetch()), "abc");
}

TEST_F(Hub, TheChecksumMayComeWithHeadAlone) {
  server.answer(std::string("GET ") + file_url, "HTTP/1.0 200 OK\r\n\r\nabc");
  EXPECT_EQ(read_text(fetch()), "abc");
}

TEST_F(Hub, ASmallFileIsCheckedByItsGitHash) {
  server.answer(file_url, mirror_answer("abd", git_hash));
  expect_refusal("checksum");
  server.answer(file_url, mirror_answer("abc", git_hash));
  EXPECT_EQ(read_text(fetch()), "abc");
}

TEST_F(Hub, ACachedFileNeedsNoNetwork) {
  const fs::path path = fetch();
  const int requests = server.requests();
  EXPECT_EQ(fetch(), path);
  set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(fetch(), path);
  EXPECT_EQ(server.requests(), requests);
}

TEST_F(Hub, OfflineWithoutACopyIsAnError) {
  set("HF_HUB_OFFLINE", "True");
  EXPECT_TRUE(fails_with(fetch, {"org/net", "not in the cache", "HF_HUB_OFFLINE"}));
  EXPECT_EQ(server.requests(), 0);
}

TEST_F(Hub, ADamagedCopyIsReportedOfflineAndReplacedOnline) {
  write_text(fetch(), "abd");
  set("HF_HUB_OFFLINE", "1");
  EXPECT_TRUE(fails_with(fetch, {"damaged", "HF_HUB_OFFLINE"}));
  set("HF_HUB_OFFLINE", "0");
  EXPECT_EQ(read_text(fetch()), "abc");
}

TEST_F(Hub, ABadDownloadLeavesNothingInTheCache) {
  server.answer(file_url, mirror_answer("abd"));
  expect_refusal("does not match its checksum");
  server.answer(file_url, mirror_answer("ab"));
  expect_refusal("closed before the whole file");
  answer_as_the_hub_does("ab");
  expect_refusal("only 2 of 3 bytes");
  answer_as_the_hub_does("abcd");
  expect_refusal("more came");
  server.answer(file_url, "HTTP/1.0 503 Busy\r\nRetry-After: 0\r\n\r\n");
  expect_refusal("HTTP 503");
}

TEST_F(Hub, ABusyServerIsAskedAgainAndAMissingFileIsNot) {
  server.answer_once("HTTP/1.0 429 Slow down\r\nRetry-After: 0\r\n\r\n");
  server.answer_once("HTTP/1.0 502 Bad gateway\r\n\r\n");
  EXPECT_EQ(read_text(fetch()), "abc");
  EXPECT_EQ(server.requests(), 4);
  EXPECT_TRUE(fails_with([] { io::hub_file("org/other", "a"); }, {"HF_TOKEN"}));
  EXPECT_EQ(server.requests(), 5);
}

TEST_F(Hub, TheTokenGoesToTheHubAndNotToTheStore) {
  LoopbackServer store;
  store.answer("/cdn", "HTTP/1.0 200 OK\r\n\r\nabc");
  server.answer(file_url, "HTTP/1.0 302 Found\r\nLocation: " + store.url() +
                              "/cdn\r\nX-Linked-Size: 3\r\nX-Linked-Etag: " + sha256 +
                              "\r\nX-Repo-Commit: " + commit + "\r\n\r\n");
  write_text(home / "token", "from-login\n");
  EXPECT_EQ(read_text(fetch()), "abc");
  EXPECT_NE(server.heard().find("Authorization: Bearer from-login\r\n"), std::string::npos);
  fs::remove_all(cache);
  set("HF_TOKEN", "from-variable");
  EXPECT_EQ(read_text(fetch()), "abc");
  EXPECT_NE(server.heard().find("Authorization: Bearer from-variable\r\n"), std::string::npos);
  EXPECT_EQ(store.heard().find("from-"), std::string::npos);
}

TEST_F(Hub, ARevisionHasARefOfItsOwnAndACommitNeedsNone) {
  server.answer("/org/net/resolve/refs%2Fpr%2F1/model.safetensors", mirror_answer("abc"));
  const fs::path path = io::hub_file("org/net@refs/pr/1", "model.safetensors");
  EXPECT_EQ(read_text(cache / "refs/refs/pr/1"), commit);
  EXPECT_FALSE(fs::exists(cache / "refs/main"));
  set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(io::hub_file(std::string("org/net@") + commit, "model.safetensors"), path);
  EXPECT_TRUE(fails_with([] { io::hub_file("org/net@../x", "a"); }, {"not the name of"}));
}

TEST_F(Hub, AFurtherFileComesFromTheCommitOfThoseInTheCache) {
  const fs::path weights = fetch();
  server.answer("/org/net/resolve/main/config.json",
                mirror_answer("abc", sha256, std::string(40, 'f')));
  server.answer(std::string("/org/net/resolve/") + commit + "/config.json",
                mirror_answer("abc", git_hash));
  EXPECT_EQ(io::hub_file("org/net", "config.json").parent_path(), weights.parent_path());
  set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(fetch(), weights);
}

TEST_F(Hub, HeadersThatAreNotHashesNeverBecomePaths) {
  server.answer(file_url, mirror_answer("abc", "../../tag"));
  expect_refusal("commit, checksum and size");
  server.answer(file_url, mirror_answer("abc", sha256, "../../commit"));
  expect_refusal("commit, checksum and size");
}

TEST_F(Hub, ASilentServerTimesOut) {
  set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  server.answer(file_url, "");
  expect_refusal("timed out");
}

TEST_F(Hub, AnUnknownRepositoryIsNamed) {
  EXPECT_TRUE(fails_with([] { io::hub_file("org/other", "a"); }, {"org/other", "HTTP 404"}));
}

TEST_F(Hub, MalformedNamesAreRefusedWithoutARequest) {
  for (const char* name : {"", "net", "../net", "org/", "a/b/c", "org/n et", "org/net?x"}) {
    EXPECT_TRUE(fails_with([&] { io::hub_file(name, "a"); }, {"not the name of"})) << name;
  }
  for (const char* name : {"", "/a", "../a", "a/../../b"}) {
    EXPECT_TRUE(fails_with([&] { io::hub_file("org/net", name); }, {"not the name of"})) << name;
  }
  EXPECT_EQ(server.requests(), 0);
}

TEST_F(Hub, TheMostSpecificCacheSettingWins) {
  const auto root = [] { return fetch().parent_path().parent_path().parent_path().parent_path(); };
  set("HF_HOME", "");
  set("HOME", home.path());
  EXPECT_EQ(root(), home / ".cache/huggingface/hub");
  set("XDG_CACHE_HOME", home / "xdg");
  EXPECT_EQ(root(), home / "xdg/huggingface/hub");
  set("HF_HOME", "~/hf");
  EXPECT_EQ(root(), home / "hf/hub");
  set("HF_HUB_CACHE", home / "own");
  EXPECT_EQ(root(), home / "own");
}

TEST(RealHub, ServesTimmsResNet18) {
  fs::path path;
  std::string cause;
  try {
    path = io::hub_file("timm/resnet18.a1_in1k", "model.safetensors");
  } catch (const Error& error) {
    cause = error.message();
  }
  LOCKSTEP_NEEDS(cause.empty(), "huggingface.co: " + cause);
  EXPECT_EQ(read_safetensors(path)["conv1.weight"].shape(), (Shape{64, 3, 7, 7}));
}

}  // namespace
}  // namespace lockstep::test
