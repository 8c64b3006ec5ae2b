#include "lockstep/registry.hpp"

#include <cxxabi.h>

#include <map>
#include <mutex>
#include <typeindex>

#include "nn/built_in.hpp"

namespace lockstep {
namespace {

std::string class_name(std::type_index type) {
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  std::string name = readable ? readable.get() : type.name();
  const std::string_view anonymous = "(anonymous namespace)::";
  if (const std::size_t at = name.find(anonymous); at != std::string::npos) {
    name.erase(0, at + anonymous.size());
  }
  return name;
}

class Registry {
 public:
  /// Never destroyed, since a factory may hold objects of an interpreter that has ended by then.
  static Registry& instance() {
    static auto* const only = new Registry;
    return *only;
  }

  /// `type` is null for a kind that has no class of its own.
  void add(const std::string& kind, const std::type_info* type, LayerFactory factory) {
    const std::lock_guard lock(mutex_);
    for (const auto& [known_type, known_kind] : kinds_) {
      if ((type != nullptr && known_type == *type) == (known_kind == kind)) continue;
      fail("the class {} is registered as \"{}\" already.", class_name(known_type), known_kind,
           Hint("Give each class one kind, and each kind one class."));
    }
    if (type != nullptr) kinds_.emplace(*type, kind);
    // The factory that this replaces is destroyed as the argument, outside the lock.
    factories_[kind].swap(factory);
  }

  /// Empty for a kind that is not registered.
  LayerFactory factory(const std::string& kind) const {
    const std::lock_guard lock(mutex_);
    const auto found = factories_.find(kind);
    return found != factories_.end() ? found->second : nullptr;
  }

  /// Empty for a class that is not registered.
  std::string kind(const std::type_info& type) const {
    const std::lock_guard lock(mutex_);
    const auto found = kinds_.find(type);
    return found != kinds_.end() ? found->second : "";
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, LayerFactory> factories_;
  std::map<std::type_index, std::string> kinds_;
};

/// A kind becomes a part of weights' paths, so it holds no "/".
void require_users_kind(const std::string& kind) {
  if (is_users_kind(kind) && kind.find('/') == std::string::npos) return;
  fail("\"{}\" cannot be the kind of a layer of your own.", kind,
       Hint("Use your project's name, a dot and the layer's name, without a \"/\": "
            "\"acme.rms_norm\"."));
}

[[noreturn]] void refuse_unknown_kind(const std::string& kind) {
  if (is_users_kind(kind)) {
    fail(ErrorKind::unknown_name, "no layer is registered as \"{}\".", kind,
         kind.starts_with("python.")
             ? Hint("It was written in Python. Load the model there, once "
                    "its class is defined or imported.")
             : Hint("In a program that has the layer's class, first call "
                    "ls::register_layer<Class>(\"{}\"). The tool and Python "
                    "have no C++ layers but Lockstep's.",
                    kind));
  }
  if (kind == plain_module_kind) {
    fail(ErrorKind::unknown_name,
         "the model holds a Lambda or a plain Module of your own, which a file cannot describe.",
         Hint("Build the model in code, and call load_weights on it. To have it load by itself, "
              "derive the layer from ls::SavableModule, call ls::register_layer, and save the "
              "model again."));
  }
  fail(ErrorKind::unknown_name, "there is no layer of the kind \"{}\".", kind,
       Hint("Try a newer Lockstep."));
}

}  // namespace

bool is_users_kind(const std::string& kind) { return kind.find('.') != std::string::npos; }

LayerConfig SavableModule::config() const { return {}; }

void SavableModule::validate() const {}

std::string SavableModule::kind() const {
  std::string registered = Registry::instance().kind(typeid(*this));
  if (registered.empty()) {
    fail(ErrorKind::invalid_state, "the class {} is not registered.", class_name(typeid(*this)),
         Hint("Before you make a layer of it, call ls::register_layer<{}>(\"project.layer_name\").",
              class_name(typeid(*this))));
  }
  return registered;
}

bool register_built_in(const std::string& kind, const std::type_info& type, LayerFactory factory) {
  Registry::instance().add(kind, &type, std::move(factory));
  return true;
}

void detail::register_class(const std::string& kind, const std::type_info& type,
                            LayerFactory factory, Location where) {
  const CallSite site(where);
  require_users_kind(kind);
  Registry::instance().add(kind, &type, std::move(factory));
}

void register_layer(const std::string& kind, LayerFactory factory, Location where) {
  const CallSite site(where);
  require_users_kind(kind);
  if (!factory) fail("the factory for \"{}\" is empty.", kind);
  Registry::instance().add(kind, nullptr, std::move(factory));
}

std::string layer_kind(const Layer& layer) { return state_of(layer).kind; }

LayerConfig layer_config(const Layer& layer, Location where) {
  const CallSite site(where);
  const SavableModule* module = savable_module(layer);
  if (module == nullptr) {
    fail(ErrorKind::wrong_type, "a Lambda or a plain Module has no config.",
         Hint("Derive the layer from ls::SavableModule, and call ls::register_layer."));
  }
  return module->config();
}

Layer layer_from_config(const std::string& kind, LayerConfig config, const std::string& name,
                        Location where) {
  const CallSite site(where);
  const LayerFactory factory = Registry::instance().factory(kind);
  if (!factory) refuse_unknown_kind(kind);
  const ErrorSubject subject(fmt::format("layer \"{}\"", name.empty() ? kind : name));
  Layer layer = factory(config, name);
  if (!config.empty()) {
    fail(ErrorKind::unknown_name, "a layer of the kind \"{}\" has no setting {}.", kind,
         quoted_list(config.names()),
         Hint("{}",
              is_users_kind(kind)
                  ? "Use the version of the layer that wrote this, or have its constructor take it."
                  : "Check the spelling. If it comes from a saved model, use a newer Lockstep."));
  }
  return layer;
}

}  // namespace lockstep
