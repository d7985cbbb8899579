- rule:
    name: T100
    message: Keep a line within 200 characters. `blocktranslate trimmed` lets a sentence span lines.
    flags: re.MULTILINE
    patterns:
      - ^.{201,}$
- rule:
    name: T101
    message: Use `table` or `empty_state` from common/components.py.
    patterns:
      - <div class="(table|empty)[ "]
