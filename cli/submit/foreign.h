/* Translates the #PBS and #BSUB lines of scripts for other schedulers into sbatch's options. */
#pragma once

#include "cli/command/options.h"
#include "schemas/base/buffer.h"

/* `words` follow the mark. The result begins with a stand-in for the command's name. What has no
 * translation is added to `untranslated`. */
struct word_list foreign_translate(bool is_pbs, struct word_list words, struct arena *arena,
                                   struct buffer *untranslated);
