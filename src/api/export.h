#pragma once

/// Marks an entry point. Its name must also match a pattern in exports.map.
#define FERRY_EXPORT extern "C" __attribute__((visibility("default")))
