// How a plugin reaches the other processes of its job. XLA calls these from threads of its own.
#include <stdexcept>

#include "backend/xla/pjrt/api.hpp"

namespace lockstep::backend::xla::pjrt {
namespace {

struct Connection {
  Store& store;
  std::string prefix;
};

/// Runs `action` on the call's store and key. No exception may pass through the plugin.
template <class Call, class Action>
PJRT_Error* serve(Call& call, PJRT_Error_Code code, const Action& action) {
  try {
    const auto& [store, prefix] = *static_cast<Connection*>(call.user_arg);
    action(store, prefix + std::string(call.key, call.key_size));
    return nullptr;
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    return (*call.callback_error)(code, message.data(), message.size());
  }
}

template <class Call>
PJRT_Error* fetch(Call& call, std::chrono::milliseconds patience, PJRT_Error_Code if_missing) {
  return serve(call, if_missing, [&](Store& store, const std::string& key) {
    const std::optional<std::string> value = store.get(key, patience);
    if (!value)
      throw std::runtime_error("no rank has sent " + key +
                               "; look for an error in the others' output.");
    call.value = new char[value->size()];
    call.value_size = value->copy(call.value, value->size());
    call.value_deleter_callback = [](char* bytes) { delete[] bytes; };
  });
}

}  // namespace

void connect(PJRT_Client_Create_Args& call, Store& store, std::string prefix) {
  // As lasting as the client.
  auto* connection = new Connection{store, std::move(prefix)};
  call.kv_put_user_arg = call.kv_get_user_arg = call.kv_try_get_user_arg = connection;
  call.kv_put_callback = [](PJRT_KeyValuePutCallback_Args* put) {
    return serve(*put, PJRT_Error_Code_INTERNAL, [&](Store& values, const std::string& key) {
      values.put(key, {put->value, put->value_size});
    });
  };
  call.kv_get_callback = [](PJRT_KeyValueGetCallback_Args* get) {
    // XLA's "for ever" overflows the int.
    const std::chrono::milliseconds patience(static_cast<unsigned>(get->timeout_in_ms));
    return fetch(*get, patience, PJRT_Error_Code_DEADLINE_EXCEEDED);
  };
  call.kv_try_get_callback = [](PJRT_KeyValueTryGetCallback_Args* get) {
    return fetch(*get, {}, PJRT_Error_Code_NOT_FOUND);
  };
}

}  // namespace lockstep::backend::xla::pjrt
