## make pretune       tunes the shipped ops on this GPU, and writes cache/pretuned/GPU.jsonl
## make release-check fails unless the H100's and the H200's shipped caches are current
#
# The shipped caches: text in cache/pretuned/, LMDB in $(BUILD)/pretuned/ (docs/caches.md).
PRETUNED_CACHES = $(patsubst cache/pretuned/%.jsonl,$(BUILD)/pretuned/%.lmdb,$(PRETUNED_TEXTS))
PRETUNED_ORPHANS = $(filter-out $(PRETUNED_CACHES),$(wildcard $(BUILD)/pretuned/*.lmdb))
CHECK_PRETUNED = $(BUILD)/tests/release/check_pretuned

.PHONY: pretuned pretune release-check stale-warning
all: pretuned
test: $(if $(ONLY),,stale-warning)

pretuned: $(PRETUNED_CACHES)
	$(if $(PRETUNED_ORPHANS),rm -f $(PRETUNED_ORPHANS))

$(BUILD)/pretuned/%.lmdb: cache/pretuned/%.jsonl $(BUILD)/segtune
	$(call say,import,$<)
	@mkdir -p $(@D) && rm -f $@.new
	$(BUILD)/segtune import $< --cache $@.new >/dev/null
	@chmod 644 $@.new && mv $@.new $@ && rm $@.new.lock

pretune: $(BUILD)/segtune
	sh scripts/pretune.sh $(BUILD)/segtune $(BUILD)/pretune/cache.lmdb cache/pretuned

release-check: $(CHECK_PRETUNED) pretuned
	$(CHECK_PRETUNED) $(PRETUNED_CACHES)

stale-warning: $(CHECK_PRETUNED) pretuned
	@$(CHECK_PRETUNED) $(PRETUNED_CACHES) || echo "warning: the shipped caches are out of date" >&2
