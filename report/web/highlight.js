// Just enough colouring of C++, Python and PTX to let the eye skip comments.

const LONGEST_LINE = 1000;
const STRING = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const C_COMMENT = String.raw`//.*|/\*.*?(?:\*/|$)|^\s*\*(?:\s.*|/|$)`;

function syntaxOf(comment, literal, keyword) {
  return new RegExp(`(?<comment>${comment})|(?<literal>${literal})|(?<keyword>${keyword})`, "g");
}

const CPP_SYNTAX = syntaxOf(C_COMMENT, String.raw`${STRING}|\b\d[\w.']*`,
  String.raw`^\s*#\s*\w+|\b(?:__[a-z]+__|auto|bool|break|case|char|class|const|constexpr|continue|do|double|else|` +
  String.raw`extern|float|for|if|inline|int|long|namespace|return|short|sizeof|static|struct|switch|template|` +
  String.raw`typename|unsigned|using|void|volatile|while)\b`);
const PYTHON_SYNTAX = syntaxOf("#.*", String.raw`${STRING}|\b\d[\w.]*`,
  String.raw`^\s*@[\w.]+|\b(?:and|as|class|def|elif|else|for|from|if|import|in|is|not|or|return|while|with)\b`);
const PTX_SYNTAX = syntaxOf("//.*", String.raw`(?<![\w%$.])\d[\w.]*`, String.raw`(?<=^\s*(?:@\S+\s+)?)[a-z][\w.:]*(?=[\s;]|$)`);

function syntaxForFile(path) {
  return /\.py$|^<ipython/.test(path) ? PYTHON_SYNTAX : CPP_SYNTAX;
}

function highlighted(line, syntax) {
  const text = line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(syntax)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [parts, text.slice(end)];
}
