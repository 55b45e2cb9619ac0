// NVIDIA PTX, 1.4 to 9.x. Instructions are parsed generically; interp/isa decides which ones exist.
//
// parser.cpp walks the rules that repeat without bound (module, body, initializer, section) itself and calls the
// rules below them one at a time, so that no more than one statement's tree and tokens are alive.
grammar Ptx;

// `call` is a name too, so parser.cpp gives it this type only where a mnemonic stands.
tokens { CALL }

module
    : ( version | target | addressSize | sourceFile | pragma | alias | section | variables
      | functionHead (body | ';')?
      )* EOF
    ;

// Module directives

version     : VERSION FLOAT ;
target      : TARGET NAME (',' NAME)* ;
addressSize : ADDRESS_SIZE INTEGER ;
sourceFile  : FILE_ INTEGER STRING (',' INTEGER (',' INTEGER)?)? ;
pragma      : PRAGMA STRING (',' STRING)* ';' ;
alias       : ALIAS NAME ',' NAME ';' ;

section      : SECTION DOT_WORD '{' sectionLine* '}' ;
sectionLine  : defined=NAME ':' | DOT_WORD (sectionValue (',' sectionValue)* | sectionLabel) ;
sectionValue : '-'? INTEGER ;
sectionLabel : (NAME | DOT_WORD) ('+' INTEGER)? | NAME '-' subtracted=NAME ;

// Variables

variables    : variableHead declarator ('=' initializer)? (',' declarator ('=' initializer)?)* ';' ;
variableHead : linkage? alignment? space (alignment | attributes)* DOT_WORD DOT_WORD? ;
declarator   : NAME ('<' INTEGER '>' | dimension*) ;
dimension    : '[' INTEGER? ']' ;
linkage      : EXTERN | VISIBLE | WEAK | COMMON ;
space        : REG | GLOBAL | SHARED | LOCAL | PARAM | TEX | CONST bank? ;
bank         : '[' INTEGER ']' ;
alignment    : ALIGN INTEGER ;
attributes   : ATTRIBUTE '(' attribute (',' attribute)* ')' ;
attribute    : DOT_WORD ('(' INTEGER (',' INTEGER)* ')')? ;

initializer : initialValue | '{' (initializer (',' initializer)*)? '}' ;
initialValue
    : field=NAME '=' (NAME | expression)
    | mask=INTEGER '(' (symbolAddress | expression) ')'
    | symbolAddress
    | expression
    ;
symbolAddress : NAME ('(' NAME ')')? ('+' expression)? ;

// Functions

functionHead      : linkage? (ENTRY | FUNC) attributes? results=parameters? NAME inputs=parameters? functionDirective* ;
parameters        : '(' (parameter (',' parameter)*)? ')' ;
parameter         : alignment? space alignment? DOT_WORD DOT_WORD? pointee? (NAME | SINK) dimension* ;
pointee           : PTR (space | DOT_WORD)? alignment? ;
functionDirective : DOT_WORD (INTEGER (',' INTEGER)*)? | pragma ;

body : '{' (statement | variables | body)* '}' ;

statement     : instruction | call | label | sourceLine | pragma ;
label         : NAME ':' (branchTargets | callTargets | callPrototype)? ;
branchTargets : BRANCH_TARGETS declarator (',' declarator)* ';' ;
callTargets   : CALL_TARGETS NAME (',' NAME)* ';' ;
callPrototype : CALL_PROTOTYPE results=parameters? SINK inputs=parameters? functionDirective* ';' ;
sourceLine
    : LOC INTEGER INTEGER INTEGER (',' NAME (NAME | DOT_WORD) ('+' INTEGER)? ',' NAME INTEGER INTEGER INTEGER)?
    ;

// Instructions

instruction : guard? NAME modifier* (operand (',' operand)*)? ';' ;
call        : guard? CALL modifier* (results=arguments ',')? callee=NAME (',' inputs=arguments)? (',' targets=NAME)? ';' ;
guard       : '@' negation='!'? NAME ;
modifier    : DOT_WORD | GLOBAL | SHARED | LOCAL | PARAM | CONST | WEAK | ALIAS ;
arguments   : '(' (scalar (',' scalar)*)? ')' ;

operand  : (scalar | vector) ('|' second=name)? | address ;
vector   : '{' scalar (',' scalar)* '}' ;
address  : '[' scalar (',' (scalar | vector))* ']' DOT_WORD? ;
scalar   : sign=('!' | '-')? name ('+' expression | '[' index=scalar ']')? | expression ;
name     : NAME | SINK ;

expression
    : literal=(INTEGER | FLOAT | HEX_F32 | HEX_F64 | WARP_SZ)
    | '(' expression ')'
    | '(' cast=DOT_WORD ')' expression
    | unary=('+' | '-' | '!' | '~') expression
    | expression binary=('*' | '/' | '%') expression
    | expression binary=('+' | '-') expression
    | expression binary=('<<' | '>>') expression
    | expression binary=('<' | '>' | '<=' | '>=') expression
    | expression binary=('==' | '!=') expression
    | expression binary='&' expression
    | expression binary='^' expression
    | expression binary='|' expression
    | expression binary='&&' expression
    | expression binary='||' expression
    | <assoc=right> expression choice='?' expression ':' expression
    ;

// Tokens

ADDRESS_SIZE   : '.address_size' ;
ALIAS          : '.alias' ;
ALIGN          : '.align' ;
ATTRIBUTE      : '.attribute' ;
BRANCH_TARGETS : '.branchtargets' ;
CALL_PROTOTYPE : '.callprototype' ;
CALL_TARGETS   : '.calltargets' ;
COMMON         : '.common' ;
CONST          : '.const' ;
ENTRY          : '.entry' ;
EXTERN         : '.extern' ;
FILE_          : '.file' ;
FUNC           : '.func' ;
GLOBAL         : '.global' ;
LOC            : '.loc' ;
LOCAL          : '.local' ;
PARAM          : '.param' ;
PRAGMA         : '.pragma' ;
PTR            : '.ptr' ;
REG            : '.reg' ;
SECTION        : '.section' ;
SHARED         : '.shared' ;
TARGET         : '.target' ;
TEX            : '.tex' ;
VERSION        : '.version' ;
VISIBLE        : '.visible' ;
WEAK           : '.weak' ;

WARP_SZ : 'WARP_SZ' ;
SINK    : '_' ;

OPEN_BRACE  : '{' ;
CLOSE_BRACE : '}' ;
SEMICOLON   : ';' ;
COMMA       : ',' ;
EQUALS      : '=' ;

// One token for `ld.global.u32` or `%tid.x`. The bracket is a constant bank of old PTX: `ld.const[2].b32`.
NAME     : ([a-zA-Z] FOLLOW* | [_$%] FOLLOW+) ('.' WORD | '.const[' [0-9]+ ']')* ;
DOT_WORD : '.' [a-zA-Z_] WORD? ('::' WORD)? ;

HEX_F32 : '0' [fF] HEX4 HEX4 ;
HEX_F64 : '0' [dD] HEX4 HEX4 HEX4 HEX4 ;
INTEGER : ('0' [xX] HEX+ | '0' [bB] [01]+ | '0' [0-7]* | [1-9] [0-9]*) 'U'? ;
FLOAT   : ([0-9]+ '.' [0-9]* | '.' [0-9]+) EXPONENT? | [0-9]+ EXPONENT ;
STRING  : '"' (~["\\\n] | '\\' .)* '"' ;

SPACE         : [ \t\r\n\f\u000B]+ -> skip ;
LINE_COMMENT  : '//' ~[\n]* -> skip ;
BLOCK_COMMENT : COMMENT_START '*'+ '/' -> skip ;
LINE_MARKER   : '#' [ \t]* ('line' | [0-9]) ~[\n]* -> skip ;
OLD_DWARF     : '@@DWARF' ~[\n]* -> skip ;

// Without these rules, each of many unclosed openings would scan to the end of the file or line.
UNCLOSED_STRING  : '"' (~["\\\n] | '\\' .)* ;
UNCLOSED_COMMENT : COMMENT_START '*'* EOF ;
UNKNOWN          : . ;

fragment COMMENT_START : '/*' (~'*' | '*'+ ~[*/])* ;
fragment WORD          : [a-zA-Z0-9_]+ ('::' [a-zA-Z0-9_]+)* ;
fragment FOLLOW        : [a-zA-Z0-9_$] ;
fragment HEX           : [0-9a-fA-F] ;
fragment HEX4          : HEX HEX HEX HEX ;
fragment EXPONENT      : [eE] [+-]? [0-9]+ ;
