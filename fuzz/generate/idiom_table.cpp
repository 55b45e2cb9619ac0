#include "fuzz/generate/idiom_table.h"

#include <array>

namespace ptxrun::fuzz {

// The result of a floating-point instruction may be read only as a number of the same type, so that the bits of a NaN
// stay unseen.
std::span<const std::string_view> idioms() {
  // clang-format off
  static constexpr auto kIdioms = std::to_array<std::string_view>({
      // Rotations, funnel shifts and bit fields.
      "shl.B x,a,N; shr.T y,<a|b>,W-N; <or.B|xor.B|add.T|sub.T> z,x,y",
      "and.b32 n,c,W-1; sub.u32 m,W,n; shl.B x,a,n; shr.U y,<a|b>,m; or.B z,x,y",
      "neg.s32 d,c; and.b32 m,d,W-1; and.b32 n,c,W-1; shl.B x,a,n; shr.U y,a,m; or.B z,x,y",
      "<shl.B|shr.T> x,a,N; <shl.B|shr.X> y,x,<N|J>",
      "<shl.B|shr.T> x,a,n; <shl.B|shr.X> y,x,<n|m|N>",
      "shr.T x,a,N; and.B y,x,MASK",
      "and.B x,a,FIELD; shr.T y,x,N",
      "and.B x,a,MASK; shl.B y,x,N; and.B z,b,~FIELD; <or.B|add.T> w,y,z",
      "and.B x,a,K; and.B y,b,<~K|L>; <or.B|add.T> z,x,y",
      "shl.B x,<1|-1>,n; <add.T y,x,-1|not.B y,x>; <shl.B z,y,m|and.B z,y,a>",
      "<and.b32|min.u32|add.u32> m,n,<15|31|32|63|N>; <shl.B|shr.T> x,a,m",
      "setp.C.u32 p,n,<W|W-1>; <shl.B|shr.T> x,a,n; selp.B y,<x,0|0,x|x,-1>,p",
      // Bytes and halves.
      "and.b32 x,a,<0xFF|0xFF00|0xFFFF|0xFF00FF>; <shl.b32|shr.T32> y,b,<8|16|24>; <or.b32|add.u32> z,x,y",
      "prmt.b32 x,a,<b|K|0>,SELECTOR; prmt.b32 y,<x,c|c,x|x,x|x,L>,SELECTOR",
      "prmt.b32 x,a,<b|K|0>,SELECTOR; <and.b32 y,x,K|shr.T32 y,x,N|shl.b32 y,x,N|cvt.rn.f32.T32 y,x|setp.C.T32 y,x,K>",
      "<shr.T32 x,a,<8|16|24>|bfe.T32 x,a,<8|16>,<8|16>|and.b32 x,a,0xFF>; cvt.rn.<f16|f32|f64>.X<8|16|32> y,x",
      "bfe.T32 x,a,<0|8|16>,<8|16>; bfe.X32 y,b,<0|8|16>,<8|16>; mad.lo.s32 z,x,y,c",
      "and.b32 x,a,<0xFFFF|0x7FFFFF|0xFFFFFF|0x1FFFFFF>; <mul24|mul>.<lo|hi>.T32 y,x,<b|K>",
      // Counts of bits.
      "<clz.b32|popc.b32|bfind.T32|bfind.shiftamt.T32> x,a; <and.b32|xor.b32|shr.X32|min.X32|sub.u32> y,x,<5|31|32|63>",
      "<clz.b64|popc.b64|bfind.T64> x,a; <and.b32|shr.X32|min.X32|setp.C.X32> y,x,<6|32|63|64>",
      "brev.b32 x,a; <clz.b32|popc.b32|bfind.T32|bfind.shiftamt.u32> y,x; setp.C.X32 p,y,<-1|0|31|32>",
      // Magnitudes, extremes and clamps.
      "shr.S s,a,W-1; <xor.B x,a,s; sub.T y,x,s|add.T x,a,s; xor.B y,x,s>",
      "neg.S x,a; setp.C.T p,a,<0|1|-1>; selp.B y,<a,x|x,a>,p",
      "sub.T x,a,b; sub.T y,b,a; setp.C.T p,a,b; selp.B z,x,y,p; add.T w,z,c",
      "sub.T x,a,b; abs.S y,x; add.T z,y,c",
      "abs.S x,a; <setp.C.X p,x,<0|K>|neg.S y,x; setp.C.X p,y,<0|-1|K>>",
      "<neg.S|not.B> x,a; <min|max>.T y,x,b; <min|max>.T z,y,c",
      "max.T x,a,b; min.X y,a,b; sub.T z,x,y",
      "setp.C.T p,a,b; selp.B x,<a,b|b,a>,p",
      "setp.C.T p,a,K; selp.B x,<a,K|K,a|a,K+1|K-1,a>,p",
      "<min|max>.T x,a,<K|0|-128|255|32767>; <min|max>.X y,x,<L|0|-32768|127|255|65535>",
      "<add|sub>.T x,a,<b|K>; <min|max>.X y,x,<c|0|L>; <min|max>.T z,y,<0|d>",
      "<min|max>.T x,a,<b|K>; setp.C.X p,x,<a|K|L>",
      // Comparisons, and arithmetic on their results.
      "add.T x,a,<b|K>; setp.C.X p,x,<a|K>; selp.B y,<1,0|-1,x|-1,0>,p; add.T z,y,c",
      "sub.T x,a,<b|K>; setp.C.X p,x,<0|a|L>",
      "<add.T|mul.lo.T|or.B|and.B|xor.B> x,a,K; setp.C.X p,x,<0|K|L>",
      "add.T x,a,K; add.T y,b,K; setp.C.X p,x,y",
      "<shl.B|shr.T> x,a,N; setp.C.X p,x,<0|K|2^J>",
      "setp.C.T p,a,K; setp.C.X q,<a|b>,<K|K+1|L>; <and|or|xor>.pred r,p,q",
      "setp.C.T p,a,b; setp.C.<and|or|xor>.X q,<a,b|b,a>,<p|!p>",
      "setp.lt.T p,a,b; setp.eq.T q,a,b; setp.C.X r,c,d; and.pred s,q,r; or.pred t,p,s",
      "selp.B x,K,L,p; setp.C.T q,x,<K|L|K+1|a>",
      "selp.B x,K,L,p; selp.B y,<K|K-1>,x,q; setp.C.T r,y,<K|L>",
      "selp.B x,<1,0|-1,0|0,1|0,-1>,p; <add.T|sub.T|and.B|mul.lo.T> y,<a,x|x,a>",
      "and.B x,a,2^N; setp.<eq|ne>.B p,x,<0|2^N>; selp.B y,<2^J,0|0,2^J|-1,0>,p",
      "and.B x,a,2^N; setp.<eq|ne>.B p,x,0; and.B y,a,2^J; setp.<eq|ne>.B q,y,0; <and|or|xor>.pred r,p,q",
      "selp.b32 x,1,0,p; selp.b32 y,2,0,q; selp.b32 z,<4|8|256>,0,r; or.b32 u,x,y; or.b32 v,u,z; or.b32 w,v,a",
      // Arithmetic in twice the width.
      "cvt.TW.T x,a; cvt.XW.X y,b; mul.lo.TW z,x,<y|K>; shr.XW u,z,<W|W+N|N>; cvt.T.TW v,u",
      "mul.wide.T x,a,<b|K>; shr.XW y,x,<W|W+N|N>; cvt.T.TW z,y",
      "mul.wide.T x,a,<b|K>; <add|sub>.TW y,<x,c|c,x|x,L>; shr.XW z,y,W",
      "cvt.TW.T x,a; cvt.XW.X y,b; <add.TW|min.TW|max.XW|and.BW> z,x,y; shr.TW u,z,<1|N|W>",
      "cvt.TW.T x,a; cvt.XW.X y,b; setp.C.XW p,x,<y|K|~K>",
      "<add.T x,a,K|mul.lo.T x,a,K|shl.B x,a,N>; cvt.XW.X y,x; shl.BW z,y,J; add.TW u,z,b",
      "add.T x,a,K; mul.wide.X y,x,L; mul.wide.X z,a,L; <add|sub>.TW u,y,z",
      "cvt.TW.T x,a; cvt.XW.X y,b; shl.BW z,y,W; <or.BW|add.TW> u,x,z; <shr.TW|shl.BW> v,u,N",
      // Scaling, negation and division.
      "<shl.B x,a,N|mul.lo.T x,a,K>; <add|sub>.T y,<x,b|b,x|x,a|x,L>; <shl.B z,y,J|mul.<lo|hi>.T z,y,L>",
      "shl.B x,a,N; mad.lo.T y,x,K,<L|b>",
      "<neg.S|not.B> x,a; <shl.B|shr.T> y,x,N; <add|sub>.T z,y,b",
      "<neg.S|not.B> x,a; <mul.hi|mul.lo|min|max|div|rem>.T y,x,V",
      "<neg.S|not.B> x,a; <neg.S|not.B> y,b; <min|max|mul.hi|add>.T z,x,y",
      "<neg.S|not.B> x,a; mad.wide.T y,x,<b|K>,c",
      "<mul.lo.T x,a,V|div.T x,a,V|rem.T x,a,V|and.B x,a,K|shr.U x,a,N>; <div|rem>.X y,x,<V|3|16>",
      "div.T x,a,V; mul.lo.T y,x,V; sub.T z,a,y",
      "rem.T x,a,V; setp.C.X p,x,<0|K|V>",
      "bfe.u32 m,n,0,4; shl.B x,1,m; <div|rem|mul.lo>.U y,a,x",
      // Floats: selections, clamps, identities and signs.
      "setp.D.F p,a,<b|Q>; selp.F x,<a,b|b,a|a,Q|Q,a>,p",
      "neg.F x,a; setp.D.F p,a,ZERO; selp.F y,<a,x|x,a>,p",
      "<min|max>.F x,a,<Q|ZERO|ONE>; <min|max>.F y,x,<P|ZERO|ONE>",
      "<add.rn.F x,a,b|mul.rn.F x,a,b|fma.rn.F x,a,b,c>; max.F y,x,ZERO; min.F z,y,ONE",
      "mul.R.F x,a,<b|POWER|ONE|ZERO>; <mul|add|sub>.R.F y,x,<c|POWER|Q>",
      "<add|sub>.R.F x,a,<ZERO|Q|a>; <add|sub|mul>.R.F y,x,<ZERO|P|a>",
      "fma.R.F x,<a|ONE|ZERO|Q>,<b|ONE|ZERO|POWER>,<c|ZERO|P|a>; <neg.F y,x|abs.F y,x|mul.rn.F y,x,d>",
      "<neg|abs>.F x,a; <add|sub|mul>.R.F y,x,<b|Q|a>; <neg|abs>.F z,y",
      "<neg|abs>.F x,a; <neg|abs>.F y,b; <min|max>.F z,x,y; <neg|abs>.F u,z",
      "<<sub.rn|add.rn|mul.rn|min|max>.F x,a,<b|Q|a>|<neg|abs>.F x,a>; setp.D.F p,x,<ZERO|Q|a>",
      "setp.D.F p,a,<b|Q|a>; setp.D.F q,<a|b>,<b|Q|P>; <and|or|xor>.pred r,p,q",
      "selp.F x,<ONE,ZERO|ZERO,ONE|Q,P|Q,ZERO>,p; <<mul.rn|add.rn|min>.F y,x,<a|P>|setp.D.F q,x,<Q|ZERO|P>>",
      "set.D<|.ftz>.T32.F x,a,<b|ZERO>; <cnot.b32 y,x|setp.C.X32 p,x,<0|-1>|cvt.rn.f32.X32 y,x; cvt.rni.X32.f32 z,y>",
      "<cvt.sat.F.F x,a|add.rn.sat.F x,a,b>; setp.D<|.ftz>.F p,<x,Q|Q,x>",
      "div.R.F x,a,<Q|POWER|ONE>",
      // Pairs of halves.
      "<<min|max><|.NaN>|<add|mul>.rn>.Hx2 x,a,b; mov.b32 y:z,x; <<min|max><|.NaN>|<add|mul>.rn>.H u,<y|z>,c",
      "mov.b32 x,<a:Q|Q:a|a:a|a:b|ZERO:a>; <<add|mul>.rn.Hx2 y,x,c|max.Hx2 y,x,c|fma.rn.Hx2 y,c,x,x>",
      "mov.b32 x:y,a; <neg|abs>.H z,x; mov.b32 u,<z:y|y:z|z:z>; <add.rn|mul.rn|max>.Hx2 v,u,b",
      "cvt.R.H.f32 x,a; cvt.R.H.f32 y,b; mov.b32 z,x:y; <add.rn|max>.Hx2 u,z,c",
      "fma.rn<|.ftz>.Hx2 x,a,b,c; max<|.NaN>.Hx2 y,x,ZERO",
      // Conversions.
      "cvt.<rzi|rni>.T32.f32 x,a; cvt.pack.sat.<s8|u8>.s32.b32 y,x,<x|b>,c",
      "cvt.R.F.T x,a; <cvt.<rzi|rni|rmi>.X.F y,x|setp.D.F p,x,<Q|ZERO>>",
      "cvt.<rzi|rni|rmi|rpi>.T.F x,a; cvt.R.F.X y,x",
      "cvt.<rzi|rni|rmi|rpi>.F.F x,a; cvt.<rzi|rni|rmi|rpi>.T.F y,x",
      "cvt.<rzi|rni>.T.F x,a; <min|max>.T y,x,<0|127|255|K>; <min|max>.T z,y,<0|-128|255|L>",
      "<neg|abs>.S x,a; cvt.R.F.T y,x",
      "cvt.f64.f32 x,a; cvt.f64.f32 y,b; <add.R|mul.R|min|div.rn>.f64 z,x,y; cvt.R.f32.f64 u,z",
      "cvt.f32.f16 x,a; cvt.f32.f16 y,b; <add.R|mul.R|min>.f32 z,x,y; cvt.R.f16.f32 u,z",
      "cvt.f32.<f16|bf16> x,a; setp.D.f32 p,x,Q",
      "cvt.f64.f32 x,a; setp.D.f64 p,x,Q",
      "cvt.R.f32.f64 x,a; cvt.R.<f16|bf16>.f32 y,x",
      "<and|or|xor>.b32 x,a,<0x80000000|0x7FFFFFFF|0x80008000|0x7FFF7FFF|0xFFFF0000>; <add.rn|mul.rn|max>.<f32|f16x2|bf16x2> y,x,b",
  });
  // clang-format on
  return kIdioms;
}

}  // namespace ptxrun::fuzz
