# make PREFIX=/usr/local && sudo make install PLUGIN_DIR=/etc/sluice/plugins
PREFIX ?= /usr
PLUGIN_DIR ?= /etc/sluice/plugins
CFLAGS ?= -O2 -Wall -Wextra -Wno-unused-parameter

PLUGINS := $(patsubst %.c,sluice_%.so,$(wildcard *.c))

all: $(PLUGINS)

sluice_%.so: %.c
	$(CC) $(CFLAGS) -D_GNU_SOURCE -I$(PREFIX)/include -shared -fPIC -o $@ $<

install: $(PLUGINS)
	install -D -m 644 -t $(PLUGIN_DIR) $^

.PHONY: all install
