// The protocol's syntax: a request is one line, `verb key=value ...`, and its reply one line of JSON.
// docs/protocol.md lists the verbs.
#pragma once

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "algorithm.h"

namespace pqlab {

// Verbs and keys may be added. Changing one's meaning takes a new version: cached builds are kept as
// baselines.
constexpr int kProtocolVersion = 2;

// Returns false at the end of the input.
bool ReadLine(FILE* file, std::string& line);

class Request {
 public:
  explicit Request(const std::string& line);

  const std::string& verb() const { return verb_; }
  bool Has(const std::string& key) const { return values_.count(key) != 0; }
  const std::string& Word(const std::string& key) const;
  uint64_t Number(const std::string& key) const;
  uint64_t Number(const std::string& key, uint64_t otherwise) const;
  Bytes Hex(const std::string& key) const;  // Empty if the key is absent.
  std::string HexText(const std::string& key) const;
  Operation operation() const;

 private:
  std::string verb_;
  std::map<std::string, std::string> values_;
};

class Reply {
 public:
  Reply& Json(const std::string& key, const std::string& json);
  Reply& Text(const std::string& key, const std::string& text) { return Json(key, Quote(text)); }
  Reply& Number(const std::string& key, double number) { return Json(key, Format(number)); }
  Reply& Flag(const std::string& key, bool flag) { return Json(key, flag ? "true" : "false"); }
  Reply& Hex(const std::string& key, const Bytes& bytes);

  template <typename Item, typename ToJson>
  Reply& List(const std::string& key, const std::vector<Item>& items, ToJson to_json) {
    std::string list;
    for (const Item& item : items) list += (list.empty() ? "" : ",") + to_json(item);
    return Json(key, "[" + list + "]");
  }

  template <typename Item>
  Reply& Numbers(const std::string& key, const std::vector<Item>& numbers) {
    return List(key, numbers, Format);
  }

  std::string str() const { return "{" + members_ + "}"; }

  static std::string Quote(const std::string& text);
  static std::string Format(double number);

 private:
  std::string members_;
};

}  // namespace pqlab
