package io.pindown.cli.internal.output;

import com.google.common.xml.XmlEscapers;
import java.util.Arrays;
import java.util.Locale;

/** Builds a small XML document from templates, in which every value stays text. */
public final class Xml {
  private final StringBuilder text =
      new StringBuilder("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");

  /** Appends a line of markup, with its values escaped and formatted into it. */
  @SuppressWarnings("AnnotateFormatMethod") // the annotation is not on the class path
  public void add(String template, Object... values) {
    Object[] escaped =
        Arrays.stream(values)
            .map(value ->
                value instanceof Number
                    ? value
                    : XmlEscapers.xmlAttributeEscaper().escape(value.toString()))
            .toArray();
    text.append(String.format(Locale.ROOT, template.replace('\'', '"'), escaped)).append('\n');
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
