// --set NAME=VALUE and --set SECTION.key=VALUE.
#pragma once

#include "config/ini.h"

void hy_override_apply(hy_reader *reader, hy_ini *ini, const char *setting);

// The config with every override written in, so that it runs again by itself.
const char *hy_override_config_text(hy_reader *reader, const hy_ini *ini);
