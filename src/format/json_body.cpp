// How a JSON value is held: one pointer to one counted allocation. A value may take as little as
// two bytes of text, so its size here decides what a document costs.
#include <atomic>
#include <memory>

#include "format/json.hpp"

namespace zj {

/// Followed in memory by a scalar's text, or by a `Counts`, room for `capacity` items and, in an
/// object, as many keys.
struct alignas(std::string) Json::Body {
  struct Counts {
    std::uint32_t size;
    std::uint32_t capacity;
  };

  std::atomic<std::uint32_t> owners = 1;
  Type type = Type::null;
  /// `edit` has given out a reference to an item, through which a sharer would see changes.
  bool edited = false;

  static Body* allocate(Type type, std::size_t bytes) {
    return new (::operator new(sizeof(Body) + bytes)) Body{.type = type};
  }

  [[nodiscard]] bool is_scalar() const { return type != Type::list && type != Type::object; }
  std::string* text() { return reinterpret_cast<std::string*>(this + 1); }
  Counts* counts() { return reinterpret_cast<Counts*>(this + 1); }
  std::uint32_t& size() { return counts()->size; }
  std::uint32_t capacity() { return counts()->capacity; }
  Json* items() { return reinterpret_cast<Json*>(counts() + 1); }
  std::string* keys() { return reinterpret_cast<std::string*>(items() + capacity()); }
};

Json::Json(Type type, std::string text) : body_(Body::allocate(type, sizeof(std::string))) {
  std::construct_at(body_->text(), std::move(text));
}

Json::Json(Type type, std::size_t capacity) {
  const std::size_t each = sizeof(Json) + (type == Type::object ? sizeof(std::string) : 0);
  body_ = Body::allocate(type, sizeof(Body::Counts) + (capacity * each));
  new (body_->counts()) Body::Counts{.size = 0, .capacity = static_cast<std::uint32_t>(capacity)};
}

// The recursion is as deep as the value is nested.

Json::Json(const Json& other) {
  if (other.body_ == nullptr) return;
  if (other.body_->edited) {
    *this = other.cloned(other.body_->size());
  } else {
    body_ = other.body_;
    ++body_->owners;
  }
}

Json::~Json() {
  if (body_ == nullptr || --body_->owners > 0) return;
  if (body_->is_scalar()) {
    std::destroy_at(body_->text());
  } else {
    if (is_object()) std::destroy_n(body_->keys(), body_->size());
    std::destroy_n(body_->items(), body_->size());
  }
  ::operator delete(body_);
}

Json Json::cloned(std::size_t capacity) const {
  Json clone(type(), capacity);
  for (std::size_t i = 0; i < body_->size(); ++i) {
    clone.append(is_object() ? keys()[i] : std::string(), items()[i]);
  }
  return clone;
}

void Json::append(std::string key, Json item) {
  if (body_->owners > 1 || body_->size() == body_->capacity()) {
    const std::size_t capacity = (2 * std::size_t{body_->size()}) + 1;
    if (body_->owners > 1) {
      *this = cloned(capacity);
    } else {
      // Moved, so that references into the items stay valid.
      Json grown(type(), capacity);
      if (is_object()) std::uninitialized_move_n(body_->keys(), body_->size(), grown.body_->keys());
      std::uninitialized_move_n(body_->items(), body_->size(), grown.body_->items());
      grown.body_->size() = body_->size();
      grown.body_->edited = body_->edited;
      *this = std::move(grown);
    }
  }
  if (is_object()) std::construct_at(body_->keys() + body_->size(), std::move(key));
  std::construct_at(body_->items() + body_->size()++, std::move(item));
}

Json& Json::edit_at(std::size_t index) {
  if (body_->owners > 1) *this = cloned(body_->size());
  body_->edited = true;
  return body_->items()[index];
}

Json::Type Json::type() const { return body_ != nullptr ? body_->type : Type::null; }

const std::string& Json::text() const {
  static const std::string none;
  return body_ != nullptr && body_->is_scalar() ? *body_->text() : none;
}

std::span<const Json> Json::items() const {
  if (body_ == nullptr || body_->is_scalar()) return {};
  return {body_->items(), body_->size()};
}

std::span<const std::string> Json::keys() const {
  if (!is_object()) return {};
  return {body_->keys(), body_->size()};
}

}  // namespace zj
