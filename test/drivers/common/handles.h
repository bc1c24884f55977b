// The objects behind a driver's handles. Handles are checked against this table, so that a stale
// one is an error and not a crash. The caller holds the driver's lock.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

namespace ferry::fake {

template <class Object> class Handles {
public:
  template <class... Arguments> Object *create(Arguments &&...arguments) {
    auto object = std::make_shared<Object>(Object{std::forward<Arguments>(arguments)...});
    return (objects_[object.get()] = object).get();
  }
  bool contains(const Object *handle) const { return objects_.contains(handle); }
  // Null if there is no such object.
  std::shared_ptr<Object> find(uint64_t handle) const {
    auto found = objects_.find(reinterpret_cast<const Object *>(handle));
    return found == objects_.end() ? nullptr : found->second;
  }
  void destroy(const Object *handle) { objects_.erase(handle); }
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

private:
  std::map<const Object *, std::shared_ptr<Object>> objects_;
};

} // namespace ferry::fake
